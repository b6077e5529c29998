//! A `.param`, as text or in the binary form that `ncnn2mem` writes.

use std::borrow::Cow;

use super::layers::LayerType;
use crate::formats::layer_list::{Cursor, Field, Head, Kind, Params, unreadable_layers};
use crate::formats::within_limit;
use crate::model::{Attribute, AttributeValue, Problem, ProblemKind, Severity};

pub const MAGIC: i32 = 7_767_517;

/// The key `k` of a list that starts with its length is written as this minus `k`.
const LIST_KEY: i32 = -23_300;
const TEXT_KEY: i32 = -23_400;
const END_KEY: i32 = -233;

#[derive(Default)]
pub struct Param<'a> {
    /// As the header states them.
    pub layer_count: i64,
    pub blob_count: i64,
    pub layers: Vec<Line<'a>>,
    /// What is wrong with each layer that cannot be read.
    pub damage: Vec<String>,
}

impl Param<'_> {
    /// People edit these files by hand, and forget the header.
    pub fn problem(&self) -> Option<Problem> {
        let layers = self.layers.len() as i64;
        let blobs = self.layers.iter().map(|line| line.head.outputs.len() as i64).sum::<i64>();
        let message = match self.layer_count {
            _ if !self.damage.is_empty() => return unreadable_layers(&self.damage),
            stated if stated > layers => format!(
                "The header counts {stated} layers and the file has {layers}. ncnn fails with \"parse layer_type failed\"."
            ),
            stated if stated < layers => format!(
                "The header counts {stated} layers and the file has {layers}. ncnn stops reading there, and does not \
                 find the blobs of the others."
            ),
            _ if self.blob_count < blobs => format!(
                "The header counts {} blobs and the layers write {blobs}. ncnn fails with \"too many blobs\", or in \
                 older versions corrupts memory.",
                self.blob_count
            ),
            _ => return None,
        };
        let help = format!(
            "If the file was edited by hand, make its second line \"{layers} {blobs}\". Otherwise copy it again."
        );
        let severity = match usize::try_from(self.layer_count).ok().and_then(|counted| self.layers.get(counted..)) {
            // ncnn's own benchmark files end in an uncounted Noop.
            Some(uncounted @ [_, ..]) if uncounted.iter().all(|line| line.head.layer_type == "Noop") => Severity::Note,
            Some([_, ..]) if self.layer_count > 0 => Severity::Warning,
            _ => Severity::Error,
        };
        Some(Problem::new(ProblemKind::DamagedFile, severity, message, help))
    }
}

pub struct Line<'a> {
    pub head: Head<Cow<'a, str>>,
    pub layer_type: Option<&'static LayerType>,
    pub params: Params,
    pub attributes: Vec<Attribute>,
}

impl<'a> Line<'a> {
    fn new(head: Head<Cow<'a, str>>, written: Vec<(i32, AttributeValue)>) -> Self {
        let layer_type = LayerType::find(&head.layer_type);
        let (mut params, mut attributes) = (Params::default(), Vec::new());
        for field in layer_type.iter().flat_map(|layer_type| &layer_type.fields) {
            let given = written.iter().rfind(|(key, _)| Some(*key) == field.key).map(|(_, value)| coerce(field, value));
            attributes.extend(given.as_ref().and_then(|value| shown(field, value)));
            let value = given.unwrap_or_else(|| field.default(&params));
            params.push(field, value);
        }
        let unnamed = written.into_iter().filter(|(key, _)| layer_type.and_then(|known| known.field(*key)).is_none());
        attributes.extend(unnamed.map(|(key, value)| Attribute::new(key.to_string(), value)));
        Self { head, layer_type, params, attributes }
    }
}

fn shown(field: &Field, value: &AttributeValue) -> Option<Attribute> {
    match (field.name, value) {
        // They become the declared shapes of the outputs.
        ("shape_hints", _) => None,
        ("equation", AttributeValue::Ints(codes)) => {
            Some(field.attribute(&AttributeValue::Text(letters(codes).into())))
        }
        _ => Some(field.attribute(value)),
    }
}

/// Einsum keeps its equation as a list of character codes.
pub fn letters(codes: &[i64]) -> String {
    codes.iter().map(|&code| char::from(code as u8)).collect()
}

/// The text does not say which numbers are floats, or whether a lone one is a list.
fn coerce(field: &Field, value: &AttributeValue) -> AttributeValue {
    let ints = || value.ints().map(|ints| ints.iter().map(|&int| int as f64).collect());
    let Some(numbers) = value.floats().map(<[f64]>::to_vec).or_else(ints) else { return value.clone() };
    let whole = |number: &f64| i64::from(*number as i32);
    match (field.kind, &numbers[..]) {
        (Kind::Int, [number]) => AttributeValue::Int(whole(number)),
        (Kind::Float, [number]) => AttributeValue::Float(*number),
        (Kind::Ints, _) => AttributeValue::Ints(numbers.iter().map(whole).collect()),
        (Kind::Floats, _) => AttributeValue::Floats(numbers),
        _ => value.clone(),
    }
}

pub fn parse_text(text: &str) -> Result<Param<'_>, String> {
    let lines = text.lines().flat_map(|line| line.split('\r'));
    let mut lines = lines.zip(1..).filter(|(line, _)| !line.trim().is_empty()).skip(1);
    let (counts, number) = lines.next().ok_or("ends after its magic number")?;
    let counts: Option<Vec<i64>> = counts.split_ascii_whitespace().map(|word| word.parse().ok()).collect();
    let Some(&[layer_count, blob_count]) = counts.as_deref() else {
        return Err(format!("has no layer count and blob count on line {number}"));
    };
    let mut param = Param { layer_count, blob_count, ..Param::default() };
    for (line, number) in lines {
        match text_line(line) {
            Ok(line) => param.layers.push(line),
            Err(cause) => param.damage.push(format!("The layer on line {number} cannot be read: {cause}")),
        }
    }
    Ok(param)
}

fn text_line(line: &str) -> Result<Line<'_>, String> {
    let mut words = line.split_ascii_whitespace();
    let Head { layer_type, name, inputs, outputs } = Head::parse(&mut words)?;
    let (mut written, mut foreign) = (Vec::new(), Vec::new());
    for word in words {
        let (key, value) = word.split_once('=').unwrap_or((word, ""));
        match key.parse().ok().and_then(|key| text_value(key, value)) {
            Some(pair) => written.push(pair),
            // pnnx names the parameters of its own layers.
            None if LayerType::find(layer_type).is_none() => {
                foreign.push(Attribute::new(key.to_owned(), AttributeValue::Text(value.to_owned().into())));
            }
            None => return Err(format!("\"{word}\" is not a parameter")),
        }
    }
    let [inputs, outputs] = [inputs, outputs].map(|names| names.into_iter().map(Cow::from).collect());
    let mut line = Line::new(Head { layer_type: layer_type.into(), name: name.into(), inputs, outputs }, written);
    line.attributes.extend(foreign);
    Ok(line)
}

fn text_value(key: i32, text: &str) -> Option<(i32, AttributeValue)> {
    if key > LIST_KEY && text.starts_with(|first: char| first.is_ascii_alphabetic() || first == '"') {
        return Some((key, AttributeValue::Text(text.trim_matches('"').to_owned().into())));
    }
    let mut words: Vec<_> = text.split_terminator(',').collect();
    if key <= LIST_KEY {
        words = words.get(1..=words.first()?.parse::<usize>().ok()?)?.to_vec();
    }
    let is_list = key <= LIST_KEY || text.contains(',');
    let value = match words.iter().map(|word| word.parse::<i32>().map(i64::from)).collect::<Result<Vec<_>, _>>() {
        Ok(ints) if is_list => AttributeValue::Ints(ints),
        Ok(ints) => AttributeValue::Int(*ints.first()?),
        Err(_) if is_list => AttributeValue::Floats(words.iter().map(|word| word.parse().ok()).collect::<Option<_>>()?),
        Err(_) => AttributeValue::Float(text.parse().ok()?),
    };
    Some((if key <= LIST_KEY { LIST_KEY - key } else { key }, value))
}

pub fn parse_binary(bytes: &[u8]) -> Result<Param<'static>, String> {
    let mut cursor = Cursor::new(bytes);
    let header = cursor.ints(3).ok_or("ends inside its header")?;
    let mut param = Param { layer_count: header[1].into(), blob_count: header[2].into(), ..Param::default() };
    for index in 0..header[1] {
        let offset = cursor.offset();
        let Some(line) = binary_line(&mut cursor, index) else {
            param
                .damage
                .push(format!("The file is cut short or damaged in layer {index}, which starts at byte {offset}"));
            break;
        };
        param.layers.push(line);
        within_limit(param.layers.len())?;
    }
    Ok(param)
}

/// Layers and blobs have only numbers here, which are also how an application addresses them.
fn binary_line(cursor: &mut Cursor, index: i32) -> Option<Line<'static>> {
    let (number, input_count, output_count) = (cursor.int()?, cursor.int()?, cursor.int()?);
    let mut blobs = |count| Some(cursor.ints(count)?.iter().map(|blob| blob.to_string().into()).collect());
    let (inputs, outputs) = (blobs(input_count)?, blobs(output_count)?);
    let known = LayerType::numbered(number);
    let mut written = Vec::new();
    loop {
        let stated = cursor.int()?;
        let key = match stated {
            END_KEY => break,
            _ if stated <= TEXT_KEY => TEXT_KEY - stated,
            _ if stated <= LIST_KEY => LIST_KEY - stated,
            _ => stated,
        };
        let word = cursor.int()?;
        let kind = known.and_then(|known| known.field(key)).map(|field| field.kind);
        let float = |word: i32| f64::from(f32::from_bits(word.cast_unsigned()));
        let value = match (stated <= LIST_KEY, matches!(kind, Some(Kind::Float | Kind::Floats))) {
            _ if stated <= TEXT_KEY => {
                let length = usize::try_from(word).ok()?;
                let text = String::from_utf8_lossy(&cursor.bytes(length.next_multiple_of(4))?[..length]);
                AttributeValue::Text(text.into_owned().into())
            }
            (true, true) => AttributeValue::Floats(cursor.ints(word)?.into_iter().map(float).collect()),
            (true, false) => AttributeValue::Ints(cursor.ints(word)?.into_iter().map(i64::from).collect()),
            (false, true) => AttributeValue::Float(float(word)),
            (false, false) => AttributeValue::Int(word.into()),
        };
        written.push((key, value));
    }
    let layer_type = known.map_or_else(|| format!("Custom{number}").into(), |known| Cow::from(known.name));
    Some(Line::new(Head { name: format!("{layer_type}_{index}").into(), layer_type, inputs, outputs }, written))
}
