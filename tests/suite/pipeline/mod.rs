//! Training and segmenting, from end to end.

mod bad_input;
mod batch;
mod colours;
mod default_model;
mod ground;
mod invariance;
mod long_jobs;
mod lost_work;
mod models;
mod names;
mod outlines;
mod polygons;
mod predictor;
mod reading;
mod real;
mod region;
mod scene;
mod sieve;
mod suggest;
mod training_scene;
