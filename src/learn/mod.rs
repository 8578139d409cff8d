//! From a dataset to models.
