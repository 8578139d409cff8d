//! Training, the model file and the models folder.

mod calibration;
mod file;
mod folder;
pub mod shop;
mod solver;
mod training;
