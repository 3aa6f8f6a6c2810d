//! Tests through the command and the public API. They share one binary, which links once.

mod evaluate;
mod labels;
mod support;
