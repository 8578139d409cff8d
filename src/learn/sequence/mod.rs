//! Trains the second paper's models.

pub mod descent;
pub mod example;
pub mod svm;
pub mod vocabulary;
