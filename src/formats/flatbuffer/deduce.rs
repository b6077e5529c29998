//! Finds the fields of a table whose field list was lost with the end of the file.
//!
//! A FlatBuffer is written from its end, and tables share the list of the first one that had the same fields. So a cut
//! takes the lists of nearly all the tables that it leaves. But generated writers put a table's fields, and the data
//! that they point to, in a fixed order. Every choice of fields is held against the bytes, and a table is read only if
//! exactly one fits. Nothing tells numbers apart this way, so it serves only tables made mostly of offsets.

use itertools::Itertools;

use super::{Buffer, Scalar, TABLE_WORK, Table, Vector};

/// What a field holds.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Holds {
    Byte,
    Int,
    Text,
    Ints,
    /// A vector of tables or of texts.
    List,
    Table,
    /// A tag, and a table in the next slot.
    Union,
}

/// The ways in which one kind of table can be written.
pub struct Layouts(Vec<Layout>);

struct Layout {
    /// As in [`Table::slots`].
    slots: Vec<u8>,
    size: usize,
    /// The bytes between the table's first word and its first field.
    padding: usize,
    /// The distance of each field of four bytes from the table's start.
    words: Vec<(usize, Holds)>,
}

impl Layouts {
    /// `fields` are slots in ascending order. Those in `always` are in every table, and one of them is an offset.
    pub fn new(fields: &[(usize, Holds)], always: &[usize]) -> Self {
        let choices = fields.iter().copied().powerset();
        let has_all =
            |chosen: &Vec<(usize, Holds)>| always.iter().all(|slot| chosen.iter().any(|field| field.0 == *slot));
        Self(choices.filter(has_all).map(|chosen| Layout::new(&chosen)).collect())
    }
}

impl Layout {
    /// Narrow fields come first, and those of one width in the order of their slots.
    fn new(fields: &[(usize, Holds)]) -> Self {
        let bytes = fields.iter().filter(|(_, holds)| matches!(holds, Holds::Byte | Holds::Union));
        let padding = bytes.clone().count().wrapping_neg() % 4;
        let mut slots = vec![0; 2 * fields.last().map_or(0, |(slot, _)| slot + 2)];
        let mut size = 4 + padding;
        let mut place = |slot: usize, width: usize| {
            slots[2 * slot] = size as u8;
            size += width;
            size - width
        };
        bytes.for_each(|&(slot, _)| _ = place(slot, 1));
        let words = fields.iter().filter(|(_, holds)| *holds != Holds::Byte);
        let words = words.map(|&(slot, holds)| (place(slot + usize::from(holds == Holds::Union), 4), holds)).collect();
        Self { slots, size, padding, words }
    }

    /// The data of the last field follows the table, that of the field before follows it, and so on.
    fn fits(&self, buffer: &Buffer, position: usize) -> Option<()> {
        let word = |at: usize| buffer.slice(at, 4).and_then(u32::from_bytes);
        buffer.slice(position + 4, self.padding).filter(|padding| padding.iter().all(|&byte| byte == 0))?;
        // Where the data so far ends, and whether more of it may follow.
        let (mut end, mut is_open) = (position + self.size, false);
        for &(distance, holds) in self.words.iter().rev().filter(|(_, holds)| *holds != Holds::Int) {
            let target = (position + distance).checked_add(word(position + distance)? as usize)?;
            let first = word(target).filter(|_| target % 4 == position % 4)?;
            let is_table = matches!(holds, Holds::Table | Holds::Union);
            // A table's own field list lies just before it, and a shared one further on.
            let start = if is_table { target.checked_sub(first.cast_signed().max(0) as usize)? } else { target };
            start.checked_sub(end).filter(|&gap| is_open || gap < 4)?;
            let length = first as usize;
            let content = match holds {
                _ if is_table => (first != 0 && first % 2 == 0).then_some(0)?,
                Holds::Text => {
                    let text = buffer.slice(target + 4, length.checked_add(1)?).filter(|_| length > 0)?;
                    let terminator = memchr::memchr(0, text);
                    buffer.charge(terminator.unwrap_or(length), target)?;
                    (terminator == Some(length)).then_some(text.len())?
                }
                _ => buffer.slice(target + 4, length.checked_mul(4)?)?.len(),
            };
            (end, is_open) = (target + 4 + content, is_table || holds == Holds::List);
        }
        Some(())
    }
}

impl<'a> Buffer<'a> {
    /// As [`Vector::deduce`], for the root.
    pub fn deduce_root(&'a self, layouts: &'a Layouts) -> Option<Table<'a>> {
        self.deduce(self.start, 0, layouts).exactly_one().ok()
    }

    /// Each reading that fits the table which the offset at `at` leads to. None unless its field list is lost.
    fn deduce(&'a self, at: usize, depth: u8, layouts: &'a Layouts) -> impl Iterator<Item = Table<'a>> {
        self.without_list(at).into_iter().flat_map(move |position| {
            let fitting = layouts.0.iter().filter(move |layout| layout.fits(self, position).is_some());
            fitting.map(move |layout| Table { buffer: self, position, slots: &layout.slots, depth: depth + 1 })
        })
    }

    /// The position of the table that the offset at `at` leads to, if its field list is not wholly within the file.
    fn without_list(&self, at: usize) -> Option<usize> {
        self.charge(TABLE_WORK, at)?;
        let position = at.checked_add(u32::from_bytes(self.slice(at, 4)?)? as usize)?;
        let list = position.checked_sub_signed(i32::from_bytes(self.slice(position, 4)?)? as isize)?;
        let size = self.slice(list, 2).and_then(u16::from_bytes);
        size.is_none_or(|size| self.slice(list, size.into()).is_none()).then_some(position)
    }
}

impl<'a> Vector<'a, Table<'a>> {
    /// The table at `index`, if its field list lies past the end of the file, and just one layout both fits its bytes
    /// and gives values that the caller accepts.
    pub fn deduce(&self, index: usize, layouts: &'a Layouts, accept: impl Fn(Table) -> bool) -> Option<Table<'a>> {
        let at = (index < self.length).then(|| self.start + 4 * index)?;
        self.buffer.deduce(at, self.depth, layouts).filter(|&table| accept(table)).exactly_one().ok()
    }
}
