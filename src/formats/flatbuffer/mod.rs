//! A bounds-checked FlatBuffers reader that needs no schema.
//!
//! Fields are addressed by slot: their position in the table's declaration, where a union takes two. Reads never
//! fail. Whatever lies outside the file reads as absent and is remembered, so a loader takes what it can and asks
//! [`Buffer::take_damage`] after each part.

mod catalog;
mod damage;
mod deduce;

use std::borrow::Cow;
use std::cell::Cell;
use std::marker::PhantomData;
use std::ops::Range;

pub use catalog::{Catalog, Options};
use damage::Evidence;
pub use damage::{Cause, Damage, DamageLog};
pub use deduce::{Holds, Layouts};

/// How deep tables may nest. Real models stay below ten.
const MAX_DEPTH: u8 = 32;
/// Offsets may share a target, so a small file can describe a huge tree. Reading stops after this much work per byte.
const WORK_PER_BYTE: usize = 8;
const WORK_LIMITS: Range<usize> = 1 << 20..1 << 29;
/// The work of visiting a table, where one byte of text or of a vector is 1.
const TABLE_WORK: usize = 32;
const USUAL_NAME_BYTES: usize = 2048;

/// One FlatBuffer within a file. All positions count from the start of the file.
pub struct Buffer<'a> {
    bytes: &'a [u8],
    start: usize,
    work_left: Cell<usize>,
    damage: Cell<Option<Damage>>,
    evidence: Cell<Evidence>,
}

impl<'a> Buffer<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self::starting_at(bytes, 0)
    }

    /// The FlatBuffer that follows a header of `start` bytes.
    pub fn starting_at(bytes: &'a [u8], start: usize) -> Self {
        let work = bytes.len().saturating_mul(WORK_PER_BYTE).clamp(WORK_LIMITS.start, WORK_LIMITS.end);
        Self { bytes, start, work_left: Cell::new(work), damage: Cell::new(None), evidence: Cell::new(Evidence::None) }
    }

    pub fn root(&'a self) -> Option<Table<'a>> {
        Table::read(self, self.start, 0)
    }

    /// The first damage met since the last call.
    pub fn take_damage(&self) -> Option<Damage> {
        self.damage.take()
    }

    /// Whether [`Self::take_damage`] has something to give.
    pub fn has_damage(&self) -> bool {
        self.damage.get().is_some()
    }

    /// Whether the work limit is spent, after which every table and vector reads as absent.
    fn is_exhausted(&self) -> bool {
        self.work_left.get() == 0
    }

    fn fail<T>(&self, offset: usize, cause: Cause) -> Option<T> {
        let damage = Damage { offset, cause };
        self.damage.update(|first| first.or(Some(damage)));
        self.evidence.update(|evidence| evidence.with(damage));
        None
    }

    /// Counts work done for the data at `offset` against the limit; None once that is spent.
    pub fn charge(&self, work: usize, offset: usize) -> Option<()> {
        self.work_left.set(self.work_left.get().saturating_sub(work));
        if self.is_exhausted() { self.fail(offset, Cause::TooMuchWork) } else { Some(()) }
    }

    /// The text if the work limit allows another copy of it, and otherwise nothing. Many ops may share one long name.
    pub fn copy_of<'t>(&self, text: &'t str) -> &'t str {
        self.charge(text.len(), self.start).map_or("", |()| text)
    }

    /// Counts one more use of a name, which every picture and report will repeat. Only an outsize one costs anything.
    pub fn mention(&self, name: &str) -> Option<()> {
        self.charge(name.len().saturating_sub(USUAL_NAME_BYTES), self.start)
    }

    /// As [`Self::slice`], but bytes outside the file are damage at `blamed`.
    fn reach(&self, blamed: usize, start: usize, length: usize) -> Option<&'a [u8]> {
        self.slice(start, length).or_else(|| self.fail(blamed, Cause::PastEnd(start.saturating_add(length))))
    }

    fn slice(&self, start: usize, length: usize) -> Option<&'a [u8]> {
        self.bytes.get(start..).and_then(|rest| rest.get(..length))
    }

    fn scalar<T: Scalar>(&self, at: usize) -> Option<T> {
        self.reach(at, at, T::SIZE).and_then(T::from_bytes)
    }

    /// Where the offset stored at `at` leads. Every target begins with four bytes.
    fn follow(&self, at: usize) -> Option<usize> {
        let target = at.saturating_add(self.scalar::<u32>(at)? as usize);
        self.reach(at, target, 4).map(|_| target)
    }

    /// The first element and the length of the vector that the offset at `at` leads to.
    fn elements(&self, at: usize, element_size: usize) -> Option<(usize, usize)> {
        let header = self.follow(at)?;
        let length = self.scalar::<u32>(header)? as usize;
        self.reach(header, header + 4, length.saturating_mul(element_size)).map(|_| (header + 4, length))
    }
}

/// A number or a flag, stored in place.
pub trait Scalar: Copy {
    const SIZE: usize;
    fn from_bytes(bytes: &[u8]) -> Option<Self>;
}

macro_rules! scalars {
    ($($type:ty)*) => {$(
        impl Scalar for $type {
            const SIZE: usize = size_of::<Self>();
            fn from_bytes(bytes: &[u8]) -> Option<Self> {
                bytes.try_into().ok().map(Self::from_le_bytes)
            }
        }
    )*};
}
scalars!(i8 u8 i16 u16 i32 u32 i64 u64 f32 f64);

impl Scalar for bool {
    const SIZE: usize = 1;
    fn from_bytes(bytes: &[u8]) -> Option<Self> {
        bytes.first().map(|&byte| byte != 0)
    }
}

/// What a field or a vector can hold: a [`Scalar`], a [`Table`], text (`Cow<str>`) or a [`Vector`].
pub trait Element<'a>: Sized {
    /// The bytes that it takes in its table or vector.
    const WIDTH: usize = 4;
    #[doc(hidden)]
    fn read(buffer: &'a Buffer<'a>, at: usize, depth: u8) -> Option<Self>;
}

impl<'a, T: Scalar> Element<'a> for T {
    const WIDTH: usize = T::SIZE;
    fn read(buffer: &'a Buffer<'a>, at: usize, _: u8) -> Option<Self> {
        buffer.scalar(at)
    }
}

impl<'a> Element<'a> for Cow<'a, str> {
    fn read(buffer: &'a Buffer<'a>, at: usize, _: u8) -> Option<Self> {
        let (start, length) = buffer.elements(at, 1)?;
        buffer.charge(length, start)?;
        buffer.slice(start, length).map(String::from_utf8_lossy)
    }
}

/// A record whose fields are found by slot.
#[derive(Clone, Copy)]
pub struct Table<'a> {
    buffer: &'a Buffer<'a>,
    position: usize,
    /// Two bytes a slot: the field's distance from `position`, or 0.
    slots: &'a [u8],
    depth: u8,
}

impl<'a> Element<'a> for Table<'a> {
    fn read(buffer: &'a Buffer<'a>, at: usize, depth: u8) -> Option<Self> {
        if depth >= MAX_DEPTH {
            return buffer.fail(at, Cause::TooDeep);
        }
        buffer.charge(TABLE_WORK, at)?;
        let position = buffer.follow(at)?;
        let Some(vtable) = position.checked_sub_signed(buffer.scalar::<i32>(position)? as isize) else {
            return buffer.fail(position, Cause::BadTable);
        };
        let (list_size, table_size) = buffer.reach(position, vtable, 4)?.split_at(2);
        let list_size = usize::from(u16::from_bytes(list_size)?);
        if list_size < 4 || list_size % 2 != 0 {
            return buffer.fail(position, Cause::BadTable);
        }
        let slots = buffer.reach(position, vtable + 4, list_size - 4)?;
        // Numbers that are cut off would read as their defaults.
        buffer.reach(position, position, u16::from_bytes(table_size)?.into())?;
        Some(Self { buffer, position, slots, depth: depth + 1 })
    }
}

impl<'a> Table<'a> {
    /// Where the table starts in the file.
    pub fn position(self) -> usize {
        self.position
    }

    fn locate(self, slot: usize) -> Option<usize> {
        let distance = u16::from_bytes(self.slots.get(2 * slot..2 * slot + 2)?)?;
        (distance != 0).then(|| self.position + usize::from(distance))
    }

    /// Whether the field is written. Writers leave out a scalar that equals its default.
    pub fn has(self, slot: usize) -> bool {
        self.locate(slot).is_some()
    }

    pub fn get<T: Element<'a>>(self, slot: usize) -> Option<T> {
        T::read(self.buffer, self.locate(slot)?, self.depth)
    }

    /// A scalar whose default is zero or false.
    pub fn scalar<T: Scalar + Default>(self, slot: usize) -> T {
        self.get(slot).unwrap_or_default()
    }

    pub fn table(self, slot: usize) -> Option<Table<'a>> {
        self.get(slot)
    }

    /// Text, empty when absent. Bytes that are not UTF-8 are replaced.
    pub fn text(self, slot: usize) -> Cow<'a, str> {
        self.get(slot).unwrap_or_default()
    }

    /// A vector, empty when absent.
    pub fn vector<T: Element<'a>>(self, slot: usize) -> Vector<'a, T> {
        let empty = Vector { buffer: self.buffer, start: 0, length: 0, depth: self.depth, element: PhantomData };
        self.get(slot).unwrap_or(empty)
    }

    /// A vector of integers of type `T`, widened.
    pub fn ints<T: Scalar + Into<i64>>(self, slot: usize) -> Vec<i64> {
        self.vector::<T>(slot).iter().map(Into::into).collect()
    }

    /// The tag in `slot` and the table in the slot after it.
    pub fn union(self, slot: usize) -> Option<(u8, Table<'a>)> {
        Some((self.get(slot).filter(|&tag| tag != 0)?, self.table(slot + 1)?))
    }
}

/// A run of elements that lies wholly within the file.
#[derive(Clone, Copy)]
pub struct Vector<'a, T> {
    buffer: &'a Buffer<'a>,
    start: usize,
    length: usize,
    depth: u8,
    element: PhantomData<T>,
}

impl<'a, T: Element<'a>> Element<'a> for Vector<'a, T> {
    fn read(buffer: &'a Buffer<'a>, at: usize, depth: u8) -> Option<Self> {
        let (start, length) = buffer.elements(at, T::WIDTH)?;
        Some(Self { buffer, start, length, depth, element: PhantomData })
    }
}

impl<'a, T: Element<'a>> Vector<'a, T> {
    pub fn len(&self) -> usize {
        self.length
    }

    pub fn is_empty(&self) -> bool {
        self.length == 0
    }

    /// Where the elements lie in the file: the way to refer to weights without reading them.
    pub fn range(&self) -> Range<usize> {
        self.start..self.start + self.length * T::WIDTH
    }

    /// The elements as stored, counted against the work limit.
    pub fn bytes(&self) -> &'a [u8] {
        let charged = self.buffer.charge(self.range().len(), self.start);
        charged.and_then(|()| self.buffer.bytes.get(self.range())).unwrap_or_default()
    }

    pub fn get(&self, index: usize) -> Option<T> {
        let at = (index < self.length).then(|| self.start + index * T::WIDTH)?;
        self.buffer.charge(T::WIDTH, at)?;
        T::read(self.buffer, at, self.depth)
    }

    /// Every place in order, with `None` for a damaged element. Ends early when the work limit is spent.
    pub fn entries(self) -> impl Iterator<Item = Option<T>> {
        (0..self.length).map_while(move |index| {
            let entry = self.get(index);
            (!self.buffer.is_exhausted()).then_some(entry)
        })
    }

    /// The readable elements. Use [`Self::entries`] where positions matter.
    pub fn iter(self) -> impl Iterator<Item = T> {
        self.entries().flatten()
    }
}
