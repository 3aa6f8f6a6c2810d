//! The probabilities and the confidence that users get.

use super::context::Context;
use super::job::Job;
use super::plane::Plane;
use super::shader::{Shader, Source, wgsl};
use crate::Result;
use crate::compute::cpu::math::SATURATION;
use crate::compute::{CERTAIN, NOVELTY_DISCOUNT, Plan};

pub(super) struct Posteriors {
    normalize: Shader,
    discount: Option<Shader>,
    look_up: Shader,
    classes: usize,
}

impl Posteriors {
    pub fn new(context: &Context, plan: &Plan) -> Result<Self> {
        let compile = |entry| {
            let source = Source::new(entry)
                .with(wgsl!("posteriors"))
                .constant("CLASSES", plan.classes)
                .constant("CERTAIN", CERTAIN as usize)
                .constant("SHIFT", plan.grid.ilog2() as usize)
                .constant("CELLS_ACROSS", plan.grid / plan.scorer.cell())
                .float("NOVELTY_DISCOUNT", NOVELTY_DISCOUNT)
                .float("SATURATION", SATURATION)
                .float("SHARPENING", plan.sharpening());
            context.compile(source)
        };
        let (normalize, look_up) = (compile("normalize_posteriors")?, compile("look_up_confidence")?);
        let discount = plan.novelty.as_ref().map(|_| compile("discount_posteriors")).transpose()?;
        Ok(Self { normalize, discount, look_up, classes: plan.classes })
    }

    /// Sharpens and normalizes the local `means`, which have four classes to a layer. The result has a layer of floats
    /// for each class.
    pub fn normalized(&self, job: &mut Job, means: &Plane) -> Plane {
        let (area, posteriors) = (means.area, job.plane(means.area, self.classes, 4));
        let dispatch = job.dispatch(&self.normalize).buffer("means", &means.buffer).plane("posteriors", &posteriors);
        dispatch.threads([area.width, area.height, 1]);
        posteriors
    }

    /// Blends `posteriors` towards the uniform distribution, by the probability of the second class in `novelty`.
    pub fn discount(&self, job: &mut Job, posteriors: &Plane, novelty: &Plane) {
        let shader = self.discount.as_ref().expect("only a plan with a novelty detector discounts");
        let dispatch = job.dispatch(shader).plane("posteriors", posteriors).plane("novelty", novelty);
        dispatch.threads([posteriors.area.width, posteriors.area.height, 1]);
    }

    /// For each pixel, the posterior of its class, or NaN if it has none.
    pub fn confidence(&self, job: &mut Job, classes: &Plane, posteriors: &Plane) -> Plane {
        let (area, confidence) = (classes.area, job.plane(classes.area, 1, 4));
        let dispatch = job.dispatch(&self.look_up).plane("classes", classes).plane("posteriors", posteriors);
        dispatch.buffer("confidence", &confidence.buffer).threads([area.width, area.height, 1]);
        confidence
    }
}
