//! Training, the model file and the models folder.

mod calibration;
mod commands;
mod file;
mod folder;
mod retraining;
mod solver;
mod training;
