//! The encoding of meta version 0: every field is always present, in a fixed order, and lists start with their count.

use bytes::Buf;

use super::super::desc::{self, Block, Kind, OpDesc, Slot, Var};
use super::super::params::take;
use super::{HEADER_BYTES, Param, Partial};
use crate::formats::text;
use crate::model::{AttributeValue, DType};

pub fn blocks(bytes: &[u8]) -> Partial<Block> {
    let mut reader = Reader(bytes.get(HEADER_BYTES..).unwrap_or_default());
    let mut blocks = Vec::new();
    let whole = reader.each(|reader| {
        blocks.push(Block::default());
        reader.block(blocks.last_mut()?)
    });
    (blocks, whole.is_none().then(|| format!("is cut short or damaged at byte {}", bytes.len() - reader.0.len())))
}

pub fn params(bytes: &[u8], start: usize) -> Partial<Param<'_>> {
    let mut reader = Reader(bytes.get(start..).unwrap_or_default());
    let mut params = Vec::new();
    let whole = reader.each(|reader| reader.param().map(|param| params.push(param)));
    (params, whole.is_none().then(|| format!("is cut short or damaged after byte {}", bytes.len() - reader.0.len())))
}

/// This encoding numbers types in an order of its own. Gives ProgramDesc's code.
fn type_code(code: i32) -> i32 {
    match code {
        7..=9 => code + 12,
        10..=18 => code - 3,
        _ => code,
    }
}

struct Reader<'a>(&'a [u8]);

impl<'a> Reader<'a> {
    fn int(&mut self) -> Option<i32> {
        self.0.try_get_i32_le().ok()
    }

    fn long(&mut self) -> Option<i64> {
        self.0.try_get_i64_le().ok()
    }

    fn float(&mut self) -> Option<f64> {
        self.0.try_get_f32_le().ok().map(f64::from)
    }

    fn flag(&mut self) -> Option<bool> {
        self.0.try_get_u8().ok().map(|byte| byte != 0)
    }

    fn bytes(&mut self) -> Option<&'a [u8]> {
        let length = self.0.try_get_u64_le().ok()?;
        take(&mut self.0, length)
    }

    fn text(&mut self) -> Option<String> {
        self.bytes().map(text)
    }

    /// Every item takes some bytes, so a count that lies runs into the end of the file.
    fn each(&mut self, mut item: impl FnMut(&mut Self) -> Option<()>) -> Option<()> {
        (0..self.0.try_get_u64_le().ok()?).try_for_each(|_| item(self))
    }

    fn list<T>(&mut self, item: impl Fn(&mut Self) -> Option<T>) -> Option<Vec<T>> {
        (0..self.0.try_get_u64_le().ok()?).map(|_| item(self)).collect()
    }

    fn ints(&mut self) -> Option<Vec<i64>> {
        self.list(|reader| reader.int().map(i64::from))
    }

    fn block(&mut self, block: &mut Block) -> Option<()> {
        let (_index, _parent) = (self.int()?, self.int()?);
        self.each(|reader| reader.var().map(|var| block.vars.push(var)))?;
        self.each(|reader| reader.op().map(|op| block.ops.push(op)))?;
        self.int().map(|_forward_block| ())
    }

    fn tensor(&mut self) -> Option<(Option<DType>, Vec<i64>)> {
        Some((desc::dtype(type_code(self.int()?)), self.list(Self::long)?))
    }

    fn tensor_with_lod(&mut self) -> Option<(Option<DType>, Vec<i64>)> {
        let tensor = self.tensor()?;
        self.int().map(|_lod_level| tensor)
    }

    fn var(&mut self) -> Option<Var> {
        let (name, kind) = (self.text()?, Kind::from_code(type_code(self.int()?)));
        let _selected_rows = self.tensor()?;
        let (dtype, dims) = self.tensor_with_lod()?;
        let (_array, _reader, _tuple) = (self.tensor_with_lod()?, self.list(Self::tensor_with_lod)?, self.ints()?);
        // A converter that records no sizes leaves the type at 0 as well, which would read as bool.
        let dtype = dtype.filter(|_| !dims.is_empty());
        Some(Var { name, kind, persistable: self.flag()?, fed: false, dtype, dims: Some(dims) })
    }

    fn slots(&mut self) -> Option<Vec<Slot>> {
        self.list(|reader| Some((reader.text()?, reader.list(Self::text)?)))
    }

    fn op(&mut self) -> Option<OpDesc> {
        let mut op =
            OpDesc { op_type: self.text()?, inputs: self.slots()?, outputs: self.slots()?, ..OpDesc::default() };
        self.each(|reader| reader.attribute(&mut op))?;
        self.flag().map(|_is_target| op)
    }

    fn attribute(&mut self, op: &mut OpDesc) -> Option<()> {
        use AttributeValue::*;
        let (name, kind) = (self.text()?, self.int()?);
        let by_kind = [
            Int(self.int()?.into()),
            Float(self.float()?),
            Text(self.text()?.into()),
            Ints(self.ints()?),
            Floats(self.list(Self::float)?),
            Texts(self.list(Self::text)?),
            Bool(self.flag()?),
            Ints(self.list(|reader| reader.flag().map(i64::from))?),
            Int(self.int()?.into()),
            Int(self.long()?),
            Ints(self.ints()?),
            Ints(self.list(Self::long)?),
        ];
        op.set_attribute(name, by_kind.into_iter().nth(usize::try_from(kind).ok()?)?);
        Some(())
    }

    fn param(&mut self) -> Option<Param<'a>> {
        let name = self.text()?;
        let (_model_version, _lod_level) = (self.int()?, self.long()?);
        let (_lod, _tensor_version) = (self.list(|reader| reader.list(Self::long))?, self.int()?);
        let (dtype, sizes) = self.tensor()?;
        Some(Param { name, dtype, sizes, data: self.bytes()? })
    }
}
