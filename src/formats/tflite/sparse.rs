//! Expands a sparse constant, whose axes, and those of its blocks, are each stored in full or compressed.

use crate::formats::flatbuffer::Table;
use crate::model::MAX_RANK;

pub struct Sparsity {
    sizes: Vec<i64>,
    /// In the order of storage.
    levels: Vec<Level>,
    /// The tensor's axis that each block axis divides.
    block_map: Vec<i64>,
}

struct Level {
    /// An axis of the tensor or, from its rank on, of a block.
    axis: i64,
    dense_size: i64,
    /// Where compressed: each parent's range in the second list, which holds the positions along the axis.
    compressed: Option<[Vec<i64>; 2]>,
}

impl Sparsity {
    pub fn read(table: Table, sizes: Vec<i64>) -> Self {
        let indices = |level: Table, slot| match level.union(slot) {
            Some((1, list)) => list.ints::<i32>(0),
            Some((2, list)) => list.ints::<u16>(0),
            Some((_, list)) => list.ints::<u8>(0),
            None => Vec::new(),
        };
        let levels = table.ints::<i32>(0).into_iter().zip(table.vector::<Table>(2).iter()).map(|(axis, level)| Level {
            axis,
            dense_size: level.scalar::<i32>(1).into(),
            compressed: level.scalar::<bool>(0).then(|| [indices(level, 2), indices(level, 4)]),
        });
        Self { sizes, levels: levels.take(MAX_RANK).collect(), block_map: table.ints::<i32>(1) }
    }

    /// The `length` bytes of the dense tensor, from stored elements of `width` bytes.
    pub fn expand(&self, stored: &[u8], width: usize, length: usize) -> Result<Vec<u8>, &'static str> {
        // Each level has no more entries than there are stored elements, or ranges in a level below it.
        let ranges = self.levels.iter().flat_map(|level| &level.compressed).map(|[segments, _]| segments.len());
        let most = ranges.fold(stored.len(), usize::max);
        let places = (width > 0).then(|| self.places(most.min(length / width))).flatten();
        let places = places.ok_or("the sparse layout is not valid")?;
        let mut dense = vec![0; length];
        for (place, element) in places.into_iter().zip(stored.chunks_exact(width)) {
            let target = dense.get_mut(place as usize * width..).and_then(|rest| rest.get_mut(..width));
            target.ok_or("a sparse position lies outside the tensor")?.copy_from_slice(element);
        }
        Ok(dense)
    }

    /// The position of each stored element among the dense ones. None if there are more than `count`.
    fn places(&self, count: usize) -> Option<Vec<u32>> {
        let mut places = vec![0u32];
        for level in &self.levels {
            let stride = self.stride(level.axis)?;
            let mut next = Vec::new();
            let mut add = |place: u32, position: i64| {
                let place = position.checked_mul(stride)?.checked_add(place.into())?.try_into().ok()?;
                (next.len() < count).then(|| next.push(place))
            };
            for (parent, &place) in places.iter().enumerate() {
                match &level.compressed {
                    Some([segments, positions]) => {
                        let [start, end] = [parent, parent + 1].map(|at| usize::try_from(*segments.get(at)?).ok());
                        positions.get(start?..end?)?.iter().try_for_each(|&position| add(place, position))?;
                    }
                    None => (0..level.dense_size).try_for_each(|position| add(place, position))?,
                }
            }
            places = next;
        }
        Some(places)
    }

    /// How many dense elements one step along an axis passes.
    fn stride(&self, axis: i64) -> Option<i64> {
        let rank = self.sizes.len() as i64;
        let after = |axis: i64| {
            self.sizes.get(axis as usize..)?.iter().skip(1).try_fold(1i64, |all, &size| all.checked_mul(size))
        };
        if axis >= rank {
            return after(*self.block_map.get((axis - rank) as usize)?);
        }
        let block_axis = self.block_map.iter().position(|&divided| divided == axis).map(|at| rank + at as i64);
        let block = self.levels.iter().find(|level| Some(level.axis) == block_axis);
        after(axis)?.checked_mul(block.map_or(1, |level| level.dense_size))
    }
}
