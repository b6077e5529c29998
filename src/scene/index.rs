//! Finds the rectangles in an area without looking at the rest, and merges those too small to tell apart.

use std::ops::Range;

use crate::layout::{Direction, Point, Rect, Size};

const FAN_OUT: usize = 8;

/// A tree of bounding boxes over rectangles sorted along the flow.
#[derive(Debug, Default)]
pub(super) struct SpatialIndex {
    direction: Direction,
    ids: Vec<u32>,
    /// The first tier holds the rectangles; each later one bounds `FAN_OUT` entries of the tier before.
    tiers: Vec<Vec<Rect>>,
    /// Likewise, the longest side of any one rectangle.
    longest: Vec<Vec<f32>>,
}

/// Rectangles that were found: one, or several merged.
#[derive(Clone, Copy)]
pub(super) struct Found {
    /// The first of them.
    pub id: u32,
    pub rect: Rect,
    pub is_merged: bool,
}

fn pyramid<T: Copy>(base: Vec<T>, join: fn(T, T) -> T) -> Vec<Vec<T>> {
    let joined = |chunk: &[T]| chunk.iter().copied().fold(chunk[0], join);
    std::iter::successors(Some(base), |tier| (tier.len() > 1).then(|| tier.chunks(FAN_OUT).map(joined).collect()))
        .collect()
}

impl SpatialIndex {
    pub fn new(ids: impl Iterator<Item = u32>, rect_of: impl Fn(u32) -> Rect, direction: Direction) -> Self {
        let key = |id: u32| {
            let centre = rect_of(id).center().oriented(direction);
            ((centre.y as i64) << 32) + centre.x as i64
        };
        let mut keyed: Vec<(i64, u32)> = ids.map(|id| (key(id), id)).collect();
        keyed.sort_unstable();
        let ids: Vec<u32> = keyed.into_iter().map(|(_, id)| id).collect();
        let rects: Vec<Rect> = ids.iter().map(|&id| rect_of(id)).collect();
        let longest = pyramid(rects.iter().map(|rect| rect.width().max(rect.height()) as f32).collect(), f32::max);
        Self { direction, ids, tiers: pyramid(rects, Rect::union), longest }
    }

    /// Reports what touches `area`. Neighbours are merged where they are less than `grain` apart.
    pub fn visit(&self, area: Rect, grain: Size, report: &mut impl FnMut(Found)) {
        if !self.ids.is_empty() {
            self.descend(self.tiers.len() - 1, 0, area, grain, report);
        }
    }

    pub fn within(&self, area: Rect) -> Vec<u32> {
        let mut ids = Vec::new();
        self.visit(area, Size::default(), &mut |found| ids.push(found.id));
        ids
    }

    /// The rectangles in an area whose longer side is at least `length`.
    pub fn larger_than(&self, area: Rect, length: f64) -> Vec<u32> {
        let mut ids = Vec::new();
        let mut pending = Vec::from_iter((!self.ids.is_empty()).then(|| (self.tiers.len() - 1, 0)));
        while let Some((tier, at)) = pending.pop() {
            let rect = self.tiers[tier][at];
            if !rect.intersects(area) || self.longest[tier][at] < length as f32 {
                continue;
            }
            match tier.checked_sub(1) {
                Some(below) => pending.extend(self.children(below, at).rev().map(|child| (below, child))),
                None => ids.push(self.ids[at]),
            }
        }
        ids
    }

    fn children(&self, below: usize, parent: usize) -> Range<usize> {
        parent * FAN_OUT..self.tiers[below].len().min((parent + 1) * FAN_OUT)
    }

    pub fn is_clear(&self, area: Rect) -> bool {
        let mut is_clear = true;
        self.visit(area, Size::new(area.width() / 8.0, area.height() / 8.0), &mut |_| is_clear = false);
        is_clear
    }

    fn descend(&self, tier: usize, at: usize, area: Rect, grain: Size, report: &mut impl FnMut(Found)) {
        let rect = self.tiers[tier][at];
        if !rect.intersects(area) {
            return;
        }
        let first = at * FAN_OUT.pow(tier as u32);
        let one = self.tiers[0][first];
        let is_spot = rect.width() - one.width() < grain.width && rect.height() - one.height() < grain.height;
        let grain_along = Point::new(grain.width, grain.height).oriented(self.direction).y;
        let is_thin_slice = tier > 1 && rect.oriented(self.direction).height() * 3.0 < grain_along;
        if tier == 0 || is_spot || is_thin_slice {
            report(Found { id: self.ids[first], rect, is_merged: tier > 0 });
            return;
        }
        for child in self.children(tier - 1, at) {
            self.descend(tier - 1, child, area, grain, report);
        }
    }
}
