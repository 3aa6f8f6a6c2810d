//! Training and segmenting, from end to end.

mod bad_input;
mod default_model;
mod ground;
mod invariance;
mod long_jobs;
mod models;
mod real;
mod scene;
