//! Histories, features and links, below HTTP.

mod features;
