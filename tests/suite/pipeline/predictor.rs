//! A predictor is prepared once, and then each rectangle costs only its own pixels and their halo.

use std::sync::atomic::{AtomicUsize, Ordering};

use ndarray::s;
use texseg::raster::{Info, Pixels, Source};
use texseg::segment::{Layers, SegmentOptions, Segmentation};
use texseg::{Rect, Result};

use super::scene::*;

/// Counts the pixels that are read from an image.
struct Metered<S>(S, AtomicUsize);

impl<S: Source> Source for Metered<S> {
    fn info(&self) -> &Info {
        self.0.info()
    }

    fn read(&self, rect: Rect) -> Result<Pixels> {
        self.1.fetch_add(rect.area(), Ordering::Relaxed);
        self.0.read(rect)
    }
}

#[test]
fn a_window_reads_only_its_pixels_and_halo_and_matches_the_whole_map() {
    let (classes, large) = (squares(200, 300), paint(&squares(640, 800), 2));
    // These levels depend on the histogram of the whole image.
    let options = "--preset classic --window 16 --quantize image --set csf --classifier bayes --smooth field:21";
    let (model, engine) = (learn(&paint(&classes, 1), &classes, options), engine(2, 512));
    let image = Metered(source(&large), AtomicUsize::new(0));
    let segmentation = Segmentation::new(&engine, &model, &image, SegmentOptions::default()).unwrap();
    let predictor = segmentation.predictor(Layers::default()).unwrap();
    assert!(image.1.load(Ordering::Relaxed) >= 640 * 800, "preparing scans the image");
    assert!(std::sync::Arc::ptr_eq(&predictor, &segmentation.predictor(Layers::default()).unwrap()));
    let whole = segmentation.to_arrays(Layers::default()).unwrap().classes;

    assert!(predictor.predict_tile(Rect::default()).unwrap().classes.is_empty());

    for (rect, layers) in [(Rect::new(96, 160, 64, 48), Layers::default()), (Rect::new(301, 77, 50, 70), Layers::ALL)] {
        image.1.store(0, Ordering::Relaxed);
        let window = segmentation.window(rect, layers).unwrap();
        assert!(image.1.load(Ordering::Relaxed) <= rect.grown(segmentation.reach().unwrap()).area());
        assert_eq!(window.classes, whole.slice(s![rect.rows(), rect.cols()]));
        assert_eq!(segmentation.predictor(layers).unwrap().predict_tile(rect).unwrap(), window);
    }
}
