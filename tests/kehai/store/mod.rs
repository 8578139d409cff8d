//! Histories, features and links, below HTTP.

mod features;
mod pages;
mod settings;
