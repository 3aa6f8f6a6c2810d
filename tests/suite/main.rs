//! Tests through the command and the public API. They share one binary, which links once.

mod backends;
mod bench;
mod counts;
mod counts_classifiers;
mod counts_command;
mod counts_reference;
mod edge_aware;
mod evaluate;
mod fuzz_harness;
mod fuzzed;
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
