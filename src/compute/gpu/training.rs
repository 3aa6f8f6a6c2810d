//! Full-batch RPROP training on the GPU. Examples and weights stay on the device, and many epochs go in one submission.

use std::ops::Range;
use std::sync::Arc;

use bytemuck::pod_collect_to_vec;

use super::batch_layout::{BatchLayout, Matrix, Member, slots, widths};
use super::buffer::Buffer;
use super::context::Context;
use super::job::{Bind, Dispatch, Job};
use super::shader::{Shader, Source, shared, wgsl};
use crate::Result;
use crate::compute::cpu::math::SATURATION;
use crate::compute::{Batch, Epoch, Learner, Rprop, Trainer};

/// The examples that one workgroup sums.
const SLICE: usize = 256;
/// The tile of a matrix product that one workgroup computes.
const TILE_ROWS: usize = 64;
const TILE_COLUMNS: usize = 16;
/// The most examples in a chunk. Its workgroups then fit one dispatch, and the loop over its slices stays within
/// lavapipe's limit on iterations.
const LARGEST_CHUNK: usize = 1 << 20;

shared! {
    struct Chunk { examples: i32, is_first: i32, slots: i32 }
}

shared! {
    struct Update { grow: f32, shrink: f32, least: f32, most: f32, record: i32 }
}

pub(super) struct GpuTrainer<'a> {
    context: Arc<Context>,
    batch: &'a Batch<'a>,
    shaders: Shaders,
    state: State,
    chunks: Vec<Examples>,
}

struct Shaders {
    forward: Shader,
    backward: Shader,
    gradient: Shader,
    losses: Shader,
    add_slices: Shader,
    update: Shader,
}

impl Shaders {
    fn new(context: &Context) -> Result<Self> {
        let source = |entry| {
            Source::new(entry)
                .with(wgsl!("training"))
                .constant("SLICE", SLICE)
                .constant("SATURATION", SATURATION as usize)
        };
        let product = |mode| {
            let source = source("multiply").with(wgsl!("product")).constant("MODE", mode);
            context.compile(source.constant("TILE_ROWS", TILE_ROWS).constant("TILE_COLUMNS", TILE_COLUMNS))
        };
        Ok(Self {
            forward: product(0)?,
            backward: product(1)?,
            gradient: product(2)?,
            losses: context.compile(source("measure_losses"))?,
            add_slices: context.compile(source("add_slices"))?,
            update: context.compile(source("move_weights"))?,
        })
    }
}

/// The optimizer's state, which stays on the device between epochs. Each buffer has one number for each slot of each
/// network.
struct State {
    starts: Vec<usize>,
    weights: Buffer,
    gradient: Buffer,
    steps: Buffer,
    moves: Buffer,
    decays: Buffer,
}

impl State {
    fn new(context: &Context, batch: &Batch) -> Result<Self> {
        let (mut starts, mut weights, mut decays) = (Vec::new(), Vec::new(), Vec::new());
        for learner in &batch.learners {
            starts.push(weights.len());
            weights.extend(learner.weights.iter().chain(&[0.0; 2]));
            for matrix in learner.shape.weight_matrices() {
                decays.extend([vec![learner.decay; matrix.inputs], vec![0.0]].concat().repeat(matrix.units));
            }
            decays.extend([0.0; 2]);
        }
        let filled = |value: f32| context.table(&vec![value; weights.len()]);
        Ok(Self {
            starts,
            weights: context.table::<f32>(&weights)?,
            gradient: filled(0.0)?,
            steps: filled(batch.rprop.start)?,
            moves: filled(0.0)?,
            decays: context.table(&decays)?,
        })
    }
}

impl Bind for State {
    fn bind<'b, 'a>(&self, dispatch: Dispatch<'b, 'a>) -> Dispatch<'b, 'a> {
        dispatch
            .buffer("weights", &self.weights)
            .buffer("gradient", &self.gradient)
            .buffer("steps", &self.steps)
            .buffer("moves", &self.moves)
            .buffer("decays", &self.decays)
    }
}

/// One chunk of the examples: as many as fit in the device's largest buffer.
struct Examples {
    range: Range<usize>,
    inputs: Buffer,
    classes: Buffer,
    sample_weights: Buffer,
}

impl Examples {
    fn new(context: &Context, batch: &Batch, range: Range<usize>) -> Result<Self> {
        let inputs = batch.inputs.slice(ndarray::s![range.clone(), ..]);
        let classes: Vec<u32> = batch.classes[range.clone()].iter().map(|&class| class.into()).collect();
        let sample_weights =
            batch.learners.iter().flat_map(|it| range.clone().map(|at| [it.training[at], it.held_out[at]]));
        Ok(Self {
            inputs: context.table(inputs.as_slice().expect("examples are in standard layout"))?,
            classes: context.table(&classes)?,
            sample_weights: context.table(&sample_weights.collect::<Vec<_>>())?,
            range,
        })
    }
}

/// The buffers for the forward and backward passes over one chunk.
struct Workspace<'a> {
    examples: &'a Examples,
    chunk: Chunk,
    members: Buffer,
    values: Buffer,
    deltas: Buffer,
    partials: Buffer,
}

impl Bind for Workspace<'_> {
    fn bind<'b, 'a>(&self, dispatch: Dispatch<'b, 'a>) -> Dispatch<'b, 'a> {
        dispatch
            .uniform("chunk", self.chunk)
            .buffer("examples", &self.examples.inputs)
            .buffer("classes", &self.examples.classes)
            .buffer("sample_weights", &self.examples.sample_weights)
            .structs::<Member>("members", &self.members)
            .buffer("values", &self.values)
            .buffer("deltas", &self.deltas)
            .buffer("partials", &self.partials)
    }
}

impl<'a> GpuTrainer<'a> {
    pub fn new(context: &Arc<Context>, batch: &'a Batch<'a>) -> Result<Self> {
        let total = |of: fn(&Learner) -> usize| batch.learners.iter().map(of).sum::<usize>();
        let for_each_example = batch.inputs.ncols().max(total(|learner| widths(&learner.shape).iter().sum()));
        let slices = context.largest_buffer() / 4 / (SLICE * for_each_example).max(total(slots)).max(1);
        let (size, count) = ((slices * SLICE).min(LARGEST_CHUNK), batch.classes.len());
        if size == 0 {
            return Err(context.too_small());
        }
        let chunk = |start| Examples::new(context, batch, start..count.min(start + size));
        let chunks = (0..count.max(1)).step_by(size).map(chunk).collect::<Result<_>>()?;
        let (shaders, state) = (Shaders::new(context)?, State::new(context, batch)?);
        Ok(Self { context: Arc::clone(context), batch, shaders, state, chunks })
    }

    /// Runs `epochs` epochs in one submission, and returns the weights and losses of every network at each.
    fn submit(&self, layout: &BatchLayout, epochs: usize) -> Result<Vec<f32>> {
        let mut job = Job::new(&self.context);
        let (members, history) = (job.upload(&layout.members), job.scratch(4 * epochs * layout.slots));
        let gradients = job.record(|job| {
            for examples in &self.chunks {
                self.add_gradients(job, layout, &members, examples);
            }
        });
        for epoch in 0..epochs {
            if epoch > 0 {
                job.replay(gradients.clone());
            }
            let Rprop { grow, shrink, least, most, .. } = self.batch.rprop;
            job.dispatch(&self.shaders.update)
                .with(&self.state)
                .structs::<Member>("members", &members)
                .uniform("update", Update { grow, shrink, least, most, record: (epoch * layout.slots) as i32 })
                .buffer("history", &history)
                .threads([layout.most_slots(), layout.members.len(), 1]);
        }
        self.read(job, &history)
    }

    /// Records the forward and backward passes over one chunk.
    fn add_gradients(&self, job: &mut Job, layout: &BatchLayout, members: &Buffer, examples: &Examples) {
        let (shaders, count) = (&self.shaders, examples.range.len());
        let (is_first, slices) = ((examples.range.start == 0).into(), count.div_ceil(SLICE));
        let work = Workspace {
            examples,
            chunk: Chunk { examples: count as i32, is_first, slots: layout.slots as i32 },
            members: members.clone(),
            values: job.scratch(4 * layout.values),
            deltas: job.scratch(4 * layout.values),
            partials: job.scratch(4 * slices * layout.slots),
        };
        let multiply = |job: &mut Job, shader, matrices: &[Matrix], along, tiles: fn(usize, usize) -> usize| {
            let across = matrices.iter().map(|it| tiles(it.inputs as usize, it.units as usize)).max().unwrap_or(0);
            let table = job.upload(matrices);
            let dispatch = job.dispatch(shader).with(&self.state).with(&work).structs::<Matrix>("matrices", &table);
            let weights: usize = matrices.iter().map(|it| (it.inputs * it.units) as usize).sum();
            dispatch.costing(2 * count * weights).workgroups([along, across, matrices.len()]);
        };
        for layer in &layout.layers {
            multiply(job, &shaders.forward, layer, count.div_ceil(TILE_ROWS), |_, units| units.div_ceil(TILE_COLUMNS));
        }
        job.dispatch(&shaders.losses).with(&work).workgroups([slices, layout.members.len(), 1]);
        multiply(job, &shaders.backward, &layout.layers[1], count.div_ceil(TILE_ROWS), |inputs, _| {
            inputs.div_ceil(TILE_COLUMNS)
        });
        let tiles = |inputs: usize, units: usize| (inputs + 1).div_ceil(TILE_ROWS) * units.div_ceil(TILE_COLUMNS);
        multiply(job, &shaders.gradient, &layout.layers.concat(), slices, tiles);
        let dispatch = job.dispatch(&shaders.add_slices).with(&self.state).with(&work);
        dispatch.threads([layout.most_slots(), layout.members.len(), 1]);
    }

    fn read(&self, job: Job, buffer: &Buffer) -> Result<Vec<f32>> {
        job.finish(std::slice::from_ref(buffer), |bytes| pod_collect_to_vec(bytes[0]))
    }
}

impl Trainer for GpuTrainer<'_> {
    fn run(&mut self, learners: &[usize], epochs: usize) -> Result<Vec<Vec<Epoch>>> {
        if learners.is_empty() {
            return Ok(Vec::new());
        }
        let mut layout = BatchLayout::default();
        for &index in learners {
            layout.add(index, &self.batch.learners[index], self.state.starts[index], self.chunks[0].range.len());
        }
        // Each epoch's weights are kept for early stopping. If they would overflow one buffer, the epochs take several
        // submissions.
        let most = self.context.largest_buffer() / (4 * layout.slots);
        let mut found = vec![Vec::with_capacity(epochs); learners.len()];
        for first in (0..epochs).step_by(most) {
            for record in self.submit(&layout, most.min(epochs - first))?.chunks_exact(layout.slots) {
                for (member, found) in layout.members.iter().zip(&mut found) {
                    let (weights, losses) = record[member.slot as usize..].split_at(member.weights as usize);
                    found.push(Epoch { weights: weights.to_vec(), training_loss: losses[0], held_out_loss: losses[1] });
                }
            }
        }
        Ok(found)
    }

    fn gradient(&mut self, learner: usize) -> Result<Vec<f32>> {
        let all = self.read(Job::new(&self.context), &self.state.gradient)?;
        Ok(all[self.state.starts[learner]..][..self.batch.learners[learner].weights.len()].to_vec())
    }
}
