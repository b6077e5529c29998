//! The text of a `.tnnproto`: records between commas, words between spaces.

use std::iter::Peekable;

use super::layers::LayerType;
use crate::formats::layer_list::{Field, Head, Kind, Params, no_layers};
use crate::model::{Attribute, AttributeValue, DType};

pub const OLD_MAGIC: u32 = 0xFABC_0002;
/// From this one on, inputs have a type and stored buffers have dimensions.
pub const NEW_MAGIC: u32 = 0xFABC_0004;

pub struct Proto<'a> {
    pub magic: u32,
    pub inputs: Vec<Input<'a>>,
    pub outputs: Vec<&'a str>,
    pub layers: Vec<Line<'a>>,
    /// What is wrong with each record that cannot be read.
    pub damage: Vec<String>,
}

pub struct Input<'a> {
    pub name: &'a str,
    pub sizes: Vec<i64>,
    pub dtype: Option<DType>,
}

pub struct Line<'a> {
    pub head: Head<&'a str>,
    pub layer_type: Option<&'static LayerType>,
    pub params: Params,
    pub attributes: Vec<Attribute>,
}

pub fn dtype(code: i64) -> Option<DType> {
    use DType::*;
    [Float32, Float16, Int8, Int32, Bfloat16, Int64, Uint32].get(usize::try_from(code).ok()?).copied()
}

/// Quotes and line ends mean nothing, even inside a word.
pub fn without_quotes(text: &str) -> String {
    text.replace(['"', '\r', '\n'], "")
}

pub fn magic(text: &str) -> Option<u32> {
    let header = text.split(',').next()?;
    header.split_ascii_whitespace().nth(3)?.parse().ok().filter(|magic| [OLD_MAGIC, NEW_MAGIC].contains(magic))
}

pub fn parse(text: &str) -> Result<Proto<'_>, String> {
    let magic = magic(text).ok_or("has no TNN header")?;
    let mut records = text.split(',').skip(1);
    let mut next = |what| records.next().ok_or_else(|| format!("ends before {what}"));
    let (inputs, _, outputs, _) = (next("its inputs")?, next("its blobs")?, next("its outputs")?, next("its layers")?);
    let outputs = outputs.split_ascii_whitespace().collect();
    let mut proto = Proto { magic, inputs: Vec::new(), outputs, layers: Vec::new(), damage: Vec::new() };
    for text in split_inputs(inputs) {
        match input(&text, magic) {
            Some(input) => proto.inputs.push(input),
            None => proto.damage.push(format!("The input \"{}\" on line 2 cannot be read", text.join(" "))),
        }
    }
    for (index, record) in records.filter(|record| !record.trim().is_empty()).enumerate() {
        match line(record) {
            Ok(line) => proto.layers.push(line),
            Err(cause) => proto.damage.push(format!("Layer {index}, on line {}, cannot be read: {cause}", index + 6)),
        }
    }
    if proto.layers.is_empty() {
        return Err(no_layers(&proto.damage));
    }
    Ok(proto)
}

fn split_inputs(record: &str) -> impl Iterator<Item = Vec<&str>> {
    record.split(':').map(|input| input.split_ascii_whitespace().collect::<Vec<_>>()).filter(|words| !words.is_empty())
}

fn input<'a>(words: &[&'a str], magic: u32) -> Option<Input<'a>> {
    let (name, numbers) = words.split_first()?;
    let numbers: Vec<_> = numbers.iter().map(|word| int(word).ok()).collect::<Option<_>>()?;
    let (rank, rest) = numbers.split_first()?;
    if magic == OLD_MAGIC {
        return Some(Input { name, sizes: numbers, dtype: Some(DType::Float32) });
    }
    let sizes = rest.get(..usize::try_from(*rank).ok()?)?.to_vec();
    Some(Input { name, sizes, dtype: dtype(*numbers.last()?) })
}

fn line(record: &str) -> Result<Line<'_>, String> {
    let mut words = record.split_ascii_whitespace().peekable();
    let head = Head::parse(&mut words)?;
    let layer_type = LayerType::find(head.layer_type);
    let (mut params, mut attributes) = (Params::default(), Vec::new());
    for field in layer_type.iter().flat_map(|layer_type| &layer_type.fields) {
        let mut value = field.default(&params);
        if words.peek().is_some() {
            value = read_value(field, value, &mut words).map_err(|cause| format!("in {}, {cause}", field.name))?;
            attributes.push(field.attribute(&value));
        }
        params.push(field, value);
    }
    if words.peek().is_some() {
        let name = if layer_type.is_some() { "ignored" } else { "parameters" };
        attributes.push(Attribute::new(name, AttributeValue::Texts(words.map(str::to_owned).collect())));
    }
    Ok(Line { head, layer_type, params, attributes })
}

fn read_value<'a>(
    field: &Field,
    default: AttributeValue,
    words: &mut Peekable<impl Iterator<Item = &'a str>>,
) -> Result<AttributeValue, String> {
    let mut next = || words.next().ok_or("the list is shorter than its count");
    Ok(match field.kind {
        Kind::Int => AttributeValue::Int(int(next()?)?),
        Kind::Float => AttributeValue::Float(float(next()?)?),
        Kind::Text => AttributeValue::Text(next()?.to_owned().into()),
        Kind::Floats => AttributeValue::Floats((0..int(next()?)?).map(|_| float(next()?)).collect::<Result<_, _>>()?),
        Kind::Ints | Kind::Pairs => {
            let count = int(next()?)? * if field.kind == Kind::Pairs { 2 } else { 1 };
            AttributeValue::Ints((0..count).map(|_| int(next()?)).collect::<Result<_, _>>()?)
        }
        Kind::Rest => AttributeValue::Ints(words.map(int).collect::<Result<_, _>>()?),
        Kind::Fixed(_) => {
            let defaults = default.ints().unwrap_or_default().iter();
            AttributeValue::Ints(
                defaults.map(|&default| words.next().map_or(Ok(default), int)).collect::<Result<_, _>>()?,
            )
        }
    })
}

/// Converters write some integers as floats, and the ends of slices in 64 bits.
fn int(word: &str) -> Result<i64, String> {
    Ok((float(word)? as i32).into())
}

fn float(word: &str) -> Result<f64, String> {
    word.parse().map_err(|_| format!("\"{word}\" is not a number"))
}
