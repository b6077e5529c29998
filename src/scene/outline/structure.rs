//! Groups for ops that have no name scopes, read off the wiring: blocks that branch and join again, and the stages
//! between changes of resolution.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::repeats::{self, Fingerprints};
use super::{Draft, Origin};
use crate::analysis::Analysis;
use crate::model::{AxisFunction, Binary, Category, OpId, PoolExtent, Semantics, TensorId, Window};
use crate::scene::folds::SMALL_GRAPH;
use crate::scene::wiring::Wiring;
use crate::scene::wording::{self, LAYER_WEIGHT};

/// A skip is part of a block if it spans up to a fifth of the ops, within these bounds. A longer one, as in a U-Net,
/// runs between blocks.
const BLOCK_REACH: Range<usize> = 32..160;
/// A tensor with this many far readers serves the whole model, as a mask does, and belongs to no block.
const SHARED_READERS: u32 = 3;
/// A block or a stage has at least this many layers.
const FEWEST_LAYERS: usize = 2;
/// The most weightless ops after its join that a block takes in: an activation, or a normalisation spelled out.
const LONGEST_TAIL: usize = 10;
/// A long chain is cut into parts of about this many ops.
const PART: usize = 30;
/// More stages than this are stacked where they are alike.
const MOST_STAGES: usize = 12;

/// Ops between two places where a single tensor carries all the data.
struct Piece {
    /// Of the outline's order.
    span: Range<usize>,
    ops: usize,
    layers: usize,
    resamples: bool,
    /// What to call it, if it is a block.
    block: Option<&'static str>,
}

impl Piece {
    fn take_in(&mut self, next: &Self) {
        self.span.end = next.span.end;
        self.ops += next.ops;
        self.layers += next.layers;
    }
}

pub(super) struct Surveyor<'a> {
    pub analysis: &'a Analysis,
    pub wiring: &'a Wiring,
    pub order: &'a [OpId],
    pub prints: &'a Fingerprints,
    /// How many groups of each name the graph has so far.
    pub counts: FxHashMap<&'static str, usize>,
}

impl Surveyor<'_> {
    /// Adds groups wherever `span`, or a group in it, has more loose ops in a row than a small graph has in all.
    pub fn fill(&mut self, span: Range<usize>, drafts: Vec<Draft>) -> Vec<Draft> {
        if span.len() <= SMALL_GRAPH {
            return drafts;
        }
        let (mut all, mut start) = (Vec::new(), span.start);
        for mut draft in drafts {
            all.extend(self.survey(start..draft.span.start));
            start = draft.span.end;
            draft.children = self.fill(draft.span.clone(), draft.children);
            all.push(draft);
        }
        all.extend(self.survey(start..span.end));
        all
    }

    fn survey(&mut self, gap: Range<usize>) -> Vec<Draft> {
        let places: Vec<usize> = gap.filter(|&at| wording::weight(self.analysis, self.order[at]) > 0).collect();
        if places.len() <= SMALL_GRAPH {
            return Vec::new();
        }
        let pieces = self.pieces(&places);
        let stages = cut_where(&pieces, |_, layers, next| next.resamples && layers >= FEWEST_LAYERS);
        if stages.len() == 1 {
            return self.blocks(&pieces);
        }
        let stage = |stage: &[Piece]| {
            let children = self.blocks(stage);
            match stage {
                [_] if !children.is_empty() => children,
                _ => vec![Draft { children, ..self.draft("stage", stage) }],
            }
        };
        let stages: Vec<_> = stages.into_iter().flat_map(stage).collect();
        if stages.len() > MOST_STAGES { repeats::stack(stages, self.prints) } else { stages }
    }

    /// The blocks among some pieces, and the parts of any long chain between them.
    fn blocks(&mut self, pieces: &[Piece]) -> Vec<Draft> {
        let mut drafts = Vec::new();
        for run in pieces.chunk_by(|a, b| a.block.is_none() && b.block.is_none()) {
            if let Some(name) = run[0].block {
                drafts.push(self.draft(name, run));
            } else if run.iter().map(|piece| piece.ops).sum::<usize>() > SMALL_GRAPH {
                let parts = cut_where(run, |ops, _, next| ops >= if next.layers > 0 { PART } else { 2 * PART });
                drafts.extend(parts.into_iter().map(|part| self.draft("part", part)));
            }
        }
        repeats::stack(drafts, self.prints)
    }

    fn draft(&mut self, kind: &'static str, pieces: &[Piece]) -> Draft {
        let name = format!("{kind} {}", self.counts.entry(kind).and_modify(|count| *count += 1).or_insert(1));
        let span = pieces[0].span.start..pieces[pieces.len() - 1].span.end;
        Draft { path: name.clone(), name, span, origin: Origin::Structure, ..Draft::default() }
    }

    /// `places` are those in the order of the ops that touch the data. Constants and shape arithmetic go with the next.
    fn pieces(&self, places: &[usize]) -> Vec<Piece> {
        let ops: Vec<OpId> = places.iter().map(|&at| self.order[at]).collect();
        let live = self.live_tensors(&ops);
        let (mut pieces, mut start) = (Vec::<Piece>::new(), 0);
        // How many more ops the last block may take in.
        let mut room = 0;
        for end in (1..=ops.len()).filter(|&end| live[end] <= 1) {
            let members = &ops[start..end];
            let layers = members.iter().filter(|&&op| wording::weight(self.analysis, op) == LAYER_WEIGHT).count();
            let piece = Piece {
                span: pieces.last().map_or(places[0], |last| last.span.end)..places[end - 1] + 1,
                ops: members.len(),
                layers,
                resamples: self.steps(members).any(resamples),
                block: (layers >= FEWEST_LAYERS).then(|| self.block_name(members)),
            };
            start = end;
            let has = |categories: &[Category]| self.steps(members).any(|step| categories.contains(&step.category()));
            match pieces.last_mut() {
                Some(last) if piece.ops <= room && layers == 0 && !has(&[Category::Pool]) => {
                    last.take_in(&piece);
                    room = if has(&[Category::Activation, Category::Normalization]) { 0 } else { room - piece.ops };
                }
                _ => {
                    room = if piece.block.is_some() { LONGEST_TAIL } else { 0 };
                    pieces.push(piece);
                }
            }
        }
        pieces
    }

    /// Before each op and after the last: how many tensors are waiting for a reader nearby.
    fn live_tensors(&self, ops: &[OpId]) -> Vec<i32> {
        struct Life {
            born: usize,
            last_near_read: usize,
            far_reads: u32,
        }
        let new = |born| Life { born, last_near_read: born, far_reads: 0 };
        let (model, reach) = (&*self.analysis.model, (ops.len() / 5).clamp(BLOCK_REACH.start, BLOCK_REACH.end));
        let mut lives = FxHashMap::<TensorId, Life>::default();
        for (at, &op) in ops.iter().enumerate() {
            for tensor in self.wiring.reads(op).filter(|&tensor| wording::is_data(self.analysis, tensor)) {
                let life = lives.entry(tensor).or_insert_with(|| new(at));
                if at - life.born <= reach { life.last_near_read = at } else { life.far_reads += 1 }
            }
            lives.extend(model[op].output_tensors().map(|tensor| (tensor, new(at))));
        }
        let mut live = vec![0; ops.len() + 1];
        for life in lives.values().filter(|life| life.far_reads < SHARED_READERS) {
            live[life.born + 1] += 1;
            live[life.last_near_read + 1] -= 1;
        }
        (1..live.len()).for_each(|at| live[at] += live[at - 1]);
        live
    }

    fn steps(&self, ops: &[OpId]) -> impl Iterator<Item = &Semantics> {
        ops.iter().flat_map(|&op| self.analysis.steps(op))
    }

    /// By how its branches join, and what lies in them.
    fn block_name(&self, ops: &[OpId]) -> &'static str {
        let has = |ops: &[OpId], test: fn(&Semantics) -> bool| self.steps(ops).any(test);
        let join = &ops[ops.len() - 1..];
        let multiplies_matrices = has(ops, |step| matches!(step, Semantics::MatMul { .. } | Semantics::Einsum { .. }));
        match () {
            _ if ops.len() > BLOCK_REACH.end => "block",
            _ if multiplies_matrices
                && has(ops, |step| matches!(step, Semantics::Along { function: AxisFunction::Softmax, .. })) =>
            {
                "attention"
            }
            _ if has(join, |step| matches!(step, Semantics::Concat { .. })) => "branches",
            _ if has(join, |step| matches!(step, Semantics::Elementwise { function: Binary::Add, .. })) => "residual",
            _ if has(join, |step| matches!(step, Semantics::Elementwise { function: Binary::Mul, .. })) => "gate",
            _ => "block",
        }
    }
}

fn resamples(step: &Semantics) -> bool {
    let strides = |window: &Window| window.strides.iter().any(|&stride| stride > 1);
    match step {
        Semantics::Conv(conv) => strides(&conv.window),
        Semantics::Pool(pool) => matches!(&pool.extent, PoolExtent::Window(window) if strides(window)),
        Semantics::Resize(_) => true,
        _ => false,
    }
}

/// Cuts before each piece for which `ends` holds, given the ops and layers since the last cut.
fn cut_where(pieces: &[Piece], ends: impl Fn(usize, usize, &Piece) -> bool) -> Vec<&[Piece]> {
    let (mut ops, mut layers) = (0, 0);
    let continues = move |last: &Piece, next: &Piece| {
        (ops, layers) = (ops + last.ops, layers + last.layers);
        let is_cut = ends(ops, layers, next);
        if is_cut {
            (ops, layers) = (0, 0);
        }
        !is_cut
    };
    pieces.chunk_by(continues).collect()
}
