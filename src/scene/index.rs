//! Finds the rectangles in an area without looking at the rest, and merges those too small to tell apart.

use crate::layout::{Direction, Rect, Size};

const FAN_OUT: usize = 8;

/// A tree of bounding boxes over rectangles sorted along the flow.
#[derive(Debug, Default)]
pub(super) struct SpatialIndex {
    ids: Vec<u32>,
    /// The first tier holds the rectangles; each later one bounds `FAN_OUT` entries of the tier before.
    tiers: Vec<Vec<Rect>>,
}

/// Rectangles that were found: one, or several merged.
#[derive(Clone, Copy)]
pub(super) struct Found {
    /// The first of them.
    pub id: u32,
    pub rect: Rect,
    pub is_merged: bool,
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
        let bound = |rects: &[Rect]| rects.iter().copied().fold(rects[0], Rect::union);
        let above = |tier: &Vec<Rect>| (tier.len() > 1).then(|| tier.chunks(FAN_OUT).map(bound).collect());
        let tiers = std::iter::successors(Some(ids.iter().map(|&id| rect_of(id)).collect()), above).collect();
        Self { ids, tiers }
    }

    /// Reports what touches `area`. Neighbours are merged where they fit in `grain`, or make a sliver much thinner.
    pub fn visit(&self, area: Rect, grain: Size, report: &mut impl FnMut(Found)) {
        if !self.ids.is_empty() {
            self.descend(self.tiers.len() - 1, 0, area, grain, report);
        }
    }

    pub fn within(&self, area: Rect) -> Vec<u32> {
        let mut ids = Vec::new();
        self.visit(area, Size::new(-1.0, -1.0), &mut |found| ids.push(found.id));
        ids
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
        let is_sliver = rect.width() * 2.0 <= grain.width || rect.height() * 2.0 <= grain.height;
        if tier == 0 || is_sliver || rect.size().fits_in(grain) {
            report(Found { id: self.ids[at * FAN_OUT.pow(tier as u32)], rect, is_merged: tier > 0 });
            return;
        }
        for child in at * FAN_OUT..self.tiers[tier - 1].len().min((at + 1) * FAN_OUT) {
            self.descend(tier - 1, child, area, grain, report);
        }
    }
}
