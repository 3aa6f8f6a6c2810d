//! Labels: vector layers, label rasters and folders.
