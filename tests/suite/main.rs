//! Tests through the command and the public API. They share one binary, which links once.

mod areas;
mod backends;
mod bench;
mod edge_aware;
mod evaluate;
mod fuzz_harness;
mod fuzzed;
mod glcm;
mod glcm_classifiers;
mod glcm_command;
mod glcm_reference;
mod labels;
mod layering;
mod learners;
mod learners_compare;
mod learners_naive;
mod learners_peers;
mod papers;
mod pipeline;
mod raster;
mod reports;
mod stands;
mod support;
