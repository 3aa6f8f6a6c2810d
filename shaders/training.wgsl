// Losses, gradients and the RPROP update, for every network at once.
//
// A network has a slot for each weight, then one for its training loss and one for its held-out loss. Each SLICE
// of the examples gets its own sums in `partials`, and those are added in order, so results are repeatable.

// One chunk of the examples: as many as fit in the device's largest buffer.
struct Chunk {
    examples: i32,
    is_first: i32,
    // The slots of all the networks in this run.
    slots: i32,
}

// One network of the batch.
struct Member {
    // Its row of `sample_weights`.
    learner: i32,
    // Its number of weights, its first slot in the optimizer's buffers, and its first slot in `partials` and `history`.
    weights: i32,
    state: i32,
    slot: i32,
    // Where its output layer starts in `values` and `deltas`.
    outputs: i32,
    classes: i32,
    relu: i32,
}

// The constants of RPROP.
struct Update {
    grow: f32,
    shrink: f32,
    least: f32,
    most: f32,
    // Where this epoch starts in `history`.
    record: i32,
}

var<uniform> chunk: Chunk;
var<uniform> update: Update;
var<storage> members: array<Member>;
var<storage> classes: array<u32>;
// Each example's weight in the training loss and in the validation loss.
var<storage> sample_weights: array<vec2f>;
var<storage> decays: array<f32>;
var<storage, read_write> values: array<f32>;
var<storage, read_write> deltas: array<f32>;
var<storage, read_write> partials: array<f32>;
var<storage, read_write> weights: array<f32>;
var<storage, read_write> gradient: array<f32>;
var<storage, read_write> steps: array<f32>;
// Each weight's last move. Its sign is that of the stored gradient, reversed, and it is 0 after an undo.
var<storage, read_write> moves: array<f32>;
var<storage, read_write> history: array<f32>;

var<workgroup> losses: array<vec2f, SLICE>;

fn sigmoid(sum: f32) -> f32 {
    return 1.0 / (1.0 + exp(clamp(-sum, -SATURATION, SATURATION)));
}

// The two loss functions. Each writes the output layer's deltas for one example, and returns its loss.
fn squared_error(first: i32, count: i32, truth: i32, sample_weight: f32) -> f32 {
    var loss = 0.0;
    for (var unit = 0; unit < count; unit++) {
        let output = sigmoid(values[first + unit]);
        let error = output - f32(unit == truth);
        deltas[first + unit] = sample_weight * error * output * (1.0 - output);
        loss += 0.5 * error * error;
    }
    return loss;
}

fn cross_entropy(first: i32, count: i32, truth: i32, sample_weight: f32) -> f32 {
    var best = values[first];
    for (var unit = 1; unit < count; unit++) {
        best = max(best, values[first + unit]);
    }
    var total = 0.0;
    for (var unit = 0; unit < count; unit++) {
        total += exp(values[first + unit] - best);
    }
    for (var unit = 0; unit < count; unit++) {
        deltas[first + unit] = sample_weight * (exp(values[first + unit] - best) / total - f32(unit == truth));
    }
    return log(total) + (best - values[first + truth]);
}

@compute @workgroup_size(SLICE)
fn measure_losses(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    let member = members[group.y];
    let example = i32(group.x * SLICE + thread);
    var own = vec2f();
    if example < chunk.examples {
        let sample_weight = sample_weights[member.learner * chunk.examples + example];
        let first = member.outputs + example * member.classes;
        if member.relu != 0 {
            own = sample_weight * cross_entropy(first, member.classes, i32(classes[example]), sample_weight.x);
        } else {
            own = sample_weight * squared_error(first, member.classes, i32(classes[example]), sample_weight.x);
        }
    }
    // A tree reduction sums the slice's losses.
    losses[thread] = own;
    for (var half = SLICE / 2u; half > 0; half /= 2) {
        workgroupBarrier();
        if thread < half {
            losses[thread] += losses[thread + half];
        }
    }
    if thread == 0 {
        let at = i32(group.x) * chunk.slots + member.slot + member.weights;
        partials[at] = losses[0].x;
        partials[at + 1] = losses[0].y;
    }
}

@compute @workgroup_size(256)
fn add_slices(@builtin(global_invocation_id) thread: vec3u) {
    let member = members[thread.y];
    let slot = i32(thread.x);
    if slot < member.weights + 2 {
        var sum = select(gradient[member.state + slot], 0.0, chunk.is_first != 0);
        for (var slice = 0; slice * SLICE < chunk.examples; slice++) {
            sum += partials[slice * chunk.slots + member.slot + slot];
        }
        gradient[member.state + slot] = sum;
    }
}

@compute @workgroup_size(256)
fn move_weights(@builtin(global_invocation_id) thread: vec3u) {
    let member = members[thread.y];
    let slot = i32(thread.x);
    let at = member.state + slot;
    let record = update.record + member.slot + slot;
    if slot >= member.weights {
        if slot < member.weights + 2 {
            history[record] = gradient[at];
        }
        return;
    }
    history[record] = weights[at];
    gradient[at] += decays[at] * weights[at];
    let downhill = -sign(gradient[at]);
    let agreement = downhill * sign(moves[at]);
    if agreement < 0.0 {
        steps[at] = max(steps[at] * update.shrink, update.least);
        weights[at] -= moves[at];
        moves[at] = 0.0;
    } else {
        steps[at] = select(steps[at], min(steps[at] * update.grow, update.most), agreement > 0.0);
        moves[at] = downhill * steps[at];
        weights[at] += moves[at];
    }
}
