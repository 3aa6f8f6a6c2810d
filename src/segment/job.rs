//! Applies one model to one image.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;

use super::{Layers, Map, Predictor, Provenance, RegionOptions, SegmentOptions};
use crate::class::Class;
use crate::compute::ALIGNMENT;
use crate::labels::Region;
use crate::model::Stretch;
use crate::preprocess::{Grey, HistogramAccumulator};
use crate::raster::{Info, Source};
use crate::streaming::{accumulate_histogram, histogram};
use crate::{Engine, Model, Rect, Result};

/// A model that is ready to run on an image.
pub struct Segmentation<'a> {
    pub(super) engine: &'a Engine,
    pub(super) model: &'a Model,
    pub(super) image: Arc<dyn Source + 'a>,
    pub(super) options: SegmentOptions,
    stretch: Stretch,
    region: Option<Arc<Region>>,
    prepared: Mutex<Prepared<'a>>,
}

/// What is computed on first use, and then cached.
#[derive(Default)]
struct Prepared<'a> {
    /// The model with its grey levels fitted to the whole image's histogram, if it needs that.
    fitted: Option<Model>,
    predictors: HashMap<Layers, Arc<Predictor<'a>>>,
}

impl<'a> Segmentation<'a> {
    /// Brings the image to the model's bands, units and pixel size, and checks a small sample of its values against
    /// the training scene's.
    pub fn new(engine: &'a Engine, model: &'a Model, image: impl Source + 'a, options: SegmentOptions) -> Result<Self> {
        Self::with_stretch(engine, model, image, options, None)
    }

    /// As [`new`](Self::new), but a given `stretch` takes the place of the sample and its check. Pieces of one image that
    /// are segmented apart all take the whole image's [`stretch`](Self::stretch), so that they join without seams.
    pub fn with_stretch(
        engine: &'a Engine,
        model: &'a Model,
        image: impl Source + 'a,
        options: SegmentOptions,
        stretch: Option<Stretch>,
    ) -> Result<Self> {
        options.check()?;
        image.info().warnings.iter().for_each(|warning| engine.warn(warning));
        let (input, policy) = (model.input(), options.range_policy());
        let image = input.resample(engine, input.align_bands(image, policy)?, options.resolution)?;
        let stretch = stretch.map_or_else(|| model.stretch_for(engine, &*image, policy), Ok)?;
        let image = model.stretched(image, &stretch).into();
        Ok(Self { engine, model, image, options, stretch, region: None, prepared: Mutex::default() })
    }

    /// The contrast stretch that the image is read through. It changes nothing unless the image needed one.
    pub fn stretch(&self) -> &Stretch {
        &self.stretch
    }

    /// The side of the square patches that the image is sampled in, and the most of them down and across. They are
    /// evenly spread. A caller that holds the image in chunks need gather only these. `None` if no sample is taken.
    pub fn sample_patches(&self) -> Option<(usize, usize)> {
        self.model.sample_patches(self.options.range_policy())
    }

    /// The grid that results lie on: the image's, unless that was averaged down.
    pub fn grid(&self) -> &Info {
        self.image.info()
    }

    /// Gives classes only to a region. They are the classes that a whole run would give.
    pub fn limit_to(&mut self, options: &RegionOptions, provenance: &mut Provenance) -> Result<()> {
        options.check()?;
        let RegionOptions { region: Some(region), layer } = options else { return Ok(()) };
        let parsed =
            self.region.insert(Region::parse(region, layer.as_deref(), self.image.info(), self.engine)?.into());
        self.prepared.get_mut().predictors.clear();
        provenance.files.extend_from_slice(parsed.files());
        provenance.settings += &format!(" {region} {layer:?}");
        Ok(())
    }

    /// If the model quantizes by the histogram of the whole image: the grey values that it is taken of.
    pub fn awaited_histogram(&self) -> Result<Option<Grey>> {
        self.model.awaited_histogram(self.grid())
    }

    /// Counts those grey values in one rectangle. Workers on a cluster each count a piece, and pass the merged
    /// histogram to [`Model::fitted`].
    pub fn accumulate_histogram(&self, rect: Rect) -> Result<HistogramAccumulator> {
        let grey = self.awaited_histogram()?.map_or_else(|| Grey::of(self.grid(), None), Ok)?;
        accumulate_histogram(self.engine, &*self.image, &grey, rect)
    }

    /// The part of the grid that gets results.
    pub fn area(&self) -> Rect {
        self.region.as_ref().map_or(self.grid().rect(), |region| region.bounds())
    }

    /// The classes that results refer to.
    pub fn classes(&self) -> &[Class] {
        self.model.classes()
    }

    /// How far from a pixel the values that decide its results can lie, wherever a piece of the image is cut.
    pub fn reach(&self) -> Result<usize> {
        let stand_in = self.model.fitted(&crate::texture::Histogram::of([0.0]));
        Ok(self.model.plan(stand_in.scorer(self.grid())?.1, self.options.smooth, Layers::ALL)?.halo() + ALIGNMENT)
    }

    /// Segments the whole [`area`](Self::area) into memory.
    pub fn to_arrays(&self, layers: Layers) -> Result<Map> {
        self.window(self.area(), layers)
    }

    /// Segments any rectangle of the grid into memory. Only the first call with these `layers` prepares anything.
    pub fn window(&self, rect: Rect, layers: Layers) -> Result<Map> {
        self.predictor(layers)?.predict(rect)
    }

    /// The predictor that gives classes and these `layers`. It is prepared on first use, and then kept.
    pub fn predictor(&self, layers: Layers) -> Result<Arc<Predictor<'a>>> {
        let Prepared { fitted, predictors } = &mut *self.prepared.lock();
        if let Some(predictor) = predictors.get(&layers) {
            return Ok(Arc::clone(predictor));
        }
        if let (None, Some(grey)) = (&fitted, self.awaited_histogram()?) {
            *fitted = Some(self.model.fitted(&histogram(self.engine, &*self.image, &grey)?));
        }
        let model = fitted.as_ref().unwrap_or(self.model);
        let predictor = Predictor::new(self.engine, model, Arc::clone(&self.image), &self.options, layers)?;
        Ok(Arc::clone(predictors.entry(layers).or_insert(Arc::new(predictor.limited_to(self.region.clone())))))
    }

    /// The image, on the [`grid`](Self::grid).
    pub fn image(&self) -> &dyn Source {
        &*self.image
    }
}
