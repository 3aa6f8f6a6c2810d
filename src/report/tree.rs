//! A decision tree, drawn from left to right. A large one is drawn in parts that link to each other.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};

use super::html::{colour, each, section, shortened, svg, text};
use super::plain::number;
use crate::class::Class;
use crate::learn::Tree;
use crate::learn::tree::Node;

/// The depth of tests that one part of the drawing shows.
const LEVELS: usize = 5;
/// The most parts that are drawn. Those that the most training examples reach come first.
const PARTS: usize = 1000;
/// Sizes in pixels: of a test, of a row, of the bar of a leaf's classes, and of the words after it.
const TEST: usize = 140;
const ROW: usize = 26;
const BAR: usize = 48;
const WORDS: usize = 350;

/// How many examples of each class reach a node.
type Counts = BTreeMap<u8, u64>;

pub fn sections(tree: &Tree, classes: &[Class], features: &[String]) -> String {
    let counts = counts(tree);
    let parts = parts(tree, &counts);
    let drawing = Drawing { nodes: tree.nodes(), counts: &counts, parts: &parts, classes, features };
    let body = each(&parts, |(&root, &part)| {
        let mut canvas = Canvas::default();
        drawing.node(&mut canvas, root, 0);
        let picture = svg(canvas.width, canvas.rows * ROW + ROW / 2, "Decision tree", &canvas.body);
        let examples: u64 = counts[root].values().sum();
        match part {
            1 => picture,
            _ => format!(
                "<details><summary>Part {part} <span class='soft'>· {examples} examples</span></summary>\
                 <div id='part{part}'>{picture}</div></details>"
            ),
        }
    });
    let mut note = "The upper branch is taken where a test holds. Each end shows the training examples that reach it, \
        by class. A link leads to the part that goes on from there."
        .to_owned();
    if parts.len() == PARTS {
        note += &format!(" Only the {PARTS} parts that the most examples reach are drawn.");
    }
    section("Tree", &note, &body)
}

fn counts(tree: &Tree) -> Vec<Counts> {
    let mut all = vec![Counts::new(); tree.nodes().len()];
    for (index, node) in tree.nodes().iter().enumerate().rev() {
        let below: Vec<(u8, u64)> = match node {
            Node::Leaf(counts) => counts.iter().map(|&(class, count)| (class, count.into())).collect(),
            &Node::Test { low, .. } => {
                all[low as usize..][..2].iter().flatten().map(|(&class, &count)| (class, count)).collect()
            }
        };
        below.into_iter().for_each(|(class, count)| *all[index].entry(class).or_default() += count);
    }
    all
}

/// The nodes at which a new part of the drawing starts, each with the number of that part.
fn parts(tree: &Tree, counts: &[Counts]) -> BTreeMap<usize, usize> {
    let children = |node: usize| match tree.nodes()[node] {
        Node::Test { low, .. } => low as usize..low as usize + 2,
        Node::Leaf(_) => 0..0,
    };
    let (mut roots, mut waiting) = (Vec::new(), BinaryHeap::from([(0, Reverse(0))]));
    while let Some((_, Reverse(root))) = waiting.pop().filter(|_| roots.len() < PARTS) {
        roots.push(root);
        let ends = (0..LEVELS).fold(vec![root], |level, _| level.into_iter().flat_map(children).collect());
        let tests = ends.into_iter().filter(|&end| !children(end).is_empty());
        waiting.extend(tests.map(|end| (counts[end].values().sum::<u64>(), Reverse(end))));
    }
    roots.sort_unstable();
    roots.into_iter().zip(1..).collect()
}

#[derive(Default)]
struct Canvas {
    body: String,
    rows: usize,
    width: usize,
}

struct Drawing<'a> {
    nodes: &'a [Node],
    counts: &'a [Counts],
    parts: &'a BTreeMap<usize, usize>,
    classes: &'a [Class],
    features: &'a [String],
}

impl Drawing<'_> {
    /// Draws a node and what follows it in this part, and returns its vertical position.
    fn node(&self, canvas: &mut Canvas, node: usize, level: usize) -> usize {
        let (&Node::Test { feature, threshold, low }, ..LEVELS) = (&self.nodes[node], level) else {
            return self.end(canvas, node, level * TEST);
        };
        let [upper, lower] = [low, low + 1].map(|child| self.node(canvas, child as usize, level + 1));
        let (left, fork, y) = (level * TEST, (level + 1) * TEST - 6, upper.midpoint(lower));
        let name = &self.features[feature as usize];
        canvas.body += &format!(
            "<path class='edge' d='M{left} {y}H{fork}m6 0M{fork} {upper}h6h-6V{lower}h6'/>\
             <g font-size='11'><title>{} ≤ {threshold}</title><text x='{left}' y='{y}' dx='4' dy='-4'>{}</text>\
             <text class='soft' x='{left}' y='{y}' dx='4' dy='12'>≤ {}</text></g>",
            text(name),
            text(&shortened(name, 21)),
            number(threshold)
        );
        y
    }

    /// Draws a leaf, or a link to the part in which the tree goes on.
    fn end(&self, canvas: &mut Canvas, node: usize, left: usize) -> usize {
        const NAMED: usize = 2;
        let y = canvas.rows * ROW + ROW / 2 + 4;
        (canvas.rows, canvas.width) = (canvas.rows + 1, canvas.width.max(left + BAR + WORDS));
        let mut counts: Vec<(&Class, u64)> =
            self.counts[node].iter().map(|(&class, &count)| (&self.classes[usize::from(class)], count)).collect();
        counts.sort_by_key(|&(_, count)| Reverse(count));
        let (total, mut x) = (counts.iter().map(|&(_, count)| count).sum::<u64>(), left as f64);
        let bar = each(&counts, |&(class, count)| {
            let width = BAR as f64 * count as f64 / total as f64;
            x += width;
            format!("<path fill='{}' d='M{x:.1} {}v12h-{width:.1}v-12z'/>", colour(class.colour), y - 6)
        });
        let listed = |counts: &[(&Class, u64)], length| {
            let entries = counts.iter().map(|(class, count)| format!("{}: {count}", shortened(&class.name, length)));
            text(&entries.collect::<Vec<_>>().join(", "))
        };
        let (named, others) = counts.split_at(counts.len().min(NAMED));
        let mut words = listed(named, if named.len() == 1 { 36 } else { 12 });
        if !others.is_empty() {
            words += &format!(", others: {}", others.iter().map(|&(_, count)| count).sum::<u64>());
        }
        let onward = match (&self.nodes[node], self.parts.get(&node)) {
            (Node::Leaf(_), _) => String::new(),
            (_, Some(part)) => format!("<a href='#part{part}'>part {part}</a> "),
            (_, None) => "<tspan class='soft'>more tests</tspan> ".into(),
        };
        canvas.body += &format!(
            "<g><title>{}</title>{bar}<text x='{}' y='{y}' dy='4'>{onward}{words}</text></g>",
            listed(&counts, usize::MAX),
            left + BAR + 6
        );
        y
    }
}
