//! Growing a tree level by level, and pruning it.

use std::cmp::Reverse;

use rayon::prelude::*;

use super::search::{Search, is_mixed, leaf_bits, test_bits};
use super::table::{Information, Split, Table};
use super::{Node, Tree};
use crate::learn::{Examples, Options};
use crate::{Engine, Error, Result};

/// A node before pruning.
struct Draft {
    counts: Vec<u32>,
    test: Option<Test>,
}

struct Test {
    split: Split,
    bits: f64,
    low: usize,
}

impl Tree {
    pub(in crate::learn) fn fit(engine: &Engine, examples: &Examples, options: &Options) -> Result<Self> {
        let count = examples.classes.len();
        if count > Table::CAPACITY {
            return Err(Error::input(format!("a tree learns from at most {} examples, not {count}", Table::CAPACITY)));
        }
        engine.observer().begin("Growing the tree", count as u64);
        let search = Search { metric: options.metric, seed: options.seed, information: Information::up_to(count) };
        let mut drafts = engine.install(|| grow(engine, &search, Table::new(examples)))?;
        if options.prune {
            prune(&mut drafts);
        }
        Ok(finish(&drafts))
    }
}

fn grow(engine: &Engine, search: &Search, root: Table) -> Result<Vec<Draft>> {
    let (mut drafts, mut level) = (Vec::new(), vec![root]);
    while !level.is_empty() {
        let next_level = drafts.len() + level.len();
        let split: Vec<_> = level.into_par_iter().map(|table| split(engine, search, table)).collect::<Result<_>>()?;
        level = Vec::new();
        for (mut draft, children) in split {
            if let Some(test) = &mut draft.test {
                test.low = next_level + level.len();
            }
            drafts.push(draft);
            level.extend(children);
        }
    }
    Ok(drafts)
}

/// A node, not yet linked to its children, and their tables.
fn split(engine: &Engine, search: &Search, table: Table) -> Result<(Draft, Vec<Table>)> {
    let split = is_mixed(&table.counts).then(|| search.choose(&table)).flatten();
    engine.advance(if split.is_some() { 0 } else { table.len() as u64 })?;
    let children = split.into_iter().flat_map(|split| table.sides(split)).map(|side| table.select(&side)).collect();
    let test = split.map(|split| Test { split, bits: test_bits(&table), low: 0 });
    Ok((Draft { counts: table.counts, test }, children))
}

/// Minimum description length (MDL) pruning: replaces each subtree that takes more bits to describe than a leaf would.
fn prune(drafts: &mut [Draft]) {
    let mut bits = vec![0.0; drafts.len()];
    for (index, draft) in drafts.iter_mut().enumerate().rev() {
        let leaf = leaf_bits(&draft.counts);
        let subtree = draft.test.as_ref().map_or(leaf, |test| test.bits + bits[test.low] + bits[test.low + 1]);
        draft.test.take_if(|_| leaf < subtree);
        bits[index] = leaf.min(subtree);
    }
}

/// Builds the tree from the nodes that pruning left reachable.
fn finish(drafts: &[Draft]) -> Tree {
    let (mut reached, mut nodes) = (vec![0], Vec::new());
    while let Some(draft) = reached.get(nodes.len()).map(|&index| &drafts[index]) {
        nodes.push(match draft.test {
            Some(Test { split, low, .. }) => {
                reached.extend([low, low + 1]);
                Node::Test { feature: split.column as u32, threshold: split.threshold, low: reached.len() as u32 - 2 }
            }
            None => {
                let counts = (0..=u8::MAX).zip(draft.counts.iter().copied());
                let mut counts: Box<[_]> = counts.filter(|&(_, count)| count > 0).collect();
                counts.sort_by_key(|&(_, count)| Reverse(count));
                Node::Leaf(counts)
            }
        });
    }
    Tree { nodes }
}
