//! The inputs' shapes: what the file declares, what the user entered, and symbols for the rest.

use std::collections::BTreeMap;
use std::sync::Arc;

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};

use super::{Axis, Dim, Inference, Role, Shape, Symbol, SymbolSource, Unknown};
use crate::model::{DType, DeclaredDim, Layout, MAX_RANK, Model, TensorId};

/// Following a size back takes as long as its history, so only the first few conflicts are.
const MAX_BLAMED: usize = 64;

/// Sizes entered by the user.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct InputSizes {
    /// Whole shapes by input name. They override the file, even its fixed sizes. None leaves an axis open.
    pub inputs: BTreeMap<String, Vec<Option<i64>>>,
    /// Values by symbol name.
    pub dims: BTreeMap<String, i64>,
}

#[derive(Clone, Debug, thiserror::Error)]
pub enum InputSizesError {
    #[error("there is no input \"{name}\"; the inputs are {known}")]
    NoSuchInput { name: String, known: String },
    #[error("there is no symbol \"{name}\"; the symbols are {known}")]
    NoSuchSymbol { name: String, known: String },
    #[error("\"{0}\" is given a negative size, or more than {MAX_RANK} axes")]
    Impossible(String),
}

impl InputSizes {
    /// Reads `1x3x?x224` or `[1, 3, ?, 224]`, where `?` leaves a size open.
    pub fn parse_shape(text: &str) -> Result<Vec<Option<i64>>, String> {
        let sizes = text.trim().trim_matches(['[', ']']);
        let size = |size: &str| if size.trim() == "?" { Ok(None) } else { Self::parse_size(size).map(Some) };
        if sizes.is_empty() { Ok(Vec::new()) } else { sizes.split(['x', 'X', '×', ',']).map(size).collect() }
    }

    pub fn parse_size(text: &str) -> Result<i64, String> {
        text.trim().parse().ok().filter(|&size| size >= 0).ok_or_else(|| format!("`{text}` is not a size"))
    }

    pub fn is_empty(&self) -> bool {
        self.inputs.is_empty() && self.dims.is_empty()
    }

    /// Fails on a name that the model lacks, listing those it has.
    pub fn check(&self, model: &Model) -> Result<(), InputSizesError> {
        let list =
            |names: Vec<&str>| if names.is_empty() { "none".to_owned() } else { names.iter().unique().join(", ") };
        for (name, sizes) in &self.inputs {
            if !model.inputs().any(|input| model[input].name == *name) {
                let known = list(model.inputs().map(|input| model[input].name.as_str()).collect());
                return Err(InputSizesError::NoSuchInput { name: name.clone(), known });
            }
            if sizes.len() > MAX_RANK || sizes.iter().flatten().any(|&size| size < 0) {
                return Err(InputSizesError::Impossible(name.clone()));
            }
        }
        if self.dims.is_empty() {
            return Ok(());
        }
        let mut symbols = Symbols::default();
        let open = Self { inputs: self.inputs.clone(), dims: BTreeMap::new() };
        for sizes in [&Self::default(), &open] {
            model.inputs().for_each(|input| drop(symbols.input_shape(model, input, sizes)));
        }
        for (name, &size) in &self.dims {
            if !symbols.taken.contains(name) && !symbols.by_declared_name.contains_key(name) {
                let known = list(symbols.taken.iter().map(String::as_str).sorted().collect());
                return Err(InputSizesError::NoSuchSymbol { name: name.clone(), known });
            }
            if size < 0 {
                return Err(InputSizesError::Impossible(name.clone()));
            }
        }
        Ok(())
    }

    /// The same inputs with a symbol wherever these sizes say more than the file does, and for each size that a
    /// conflict in `inferred` goes back to.
    pub fn reopened(&self, model: &Model, inferred: &Inference) -> Self {
        let sides = model.op_ids().filter_map(|op| inferred[op].conflict.as_ref()).flat_map(|conflict| &conflict.sides);
        let roots =
            sides.take(MAX_BLAMED).filter_map(|side| inferred.history(&side.axis).last()).map(|id| inferred.origin(id));
        let blamed: FxHashSet<_> = roots.map(|root| (root.tensor, root.axis)).collect();
        let reopen = |input: TensorId| {
            let declared = |axis: usize| model[input].shape.as_ref()?.get(axis)?.fixed();
            let kept = |(axis, size): (usize, &Dim)| {
                size.int().filter(|&size| Some(size) == declared(axis) && !blamed.contains(&(input, axis)))
            };
            Some((model[input].name.clone(), inferred[input].shape.as_ref()?.sizes().enumerate().map(kept).collect()))
        };
        Self { inputs: model.inputs().filter_map(reopen).collect(), dims: BTreeMap::new() }
    }

    pub(super) fn departs_from(&self, model: &Model) -> bool {
        let departs = |declared: &[DeclaredDim], entered: &[Option<i64>]| {
            declared.len() != entered.len()
                || declared.iter().zip(entered).any(|(dim, size)| dim.fixed().is_some_and(|fixed| Some(fixed) != *size))
        };
        model.inputs().any(|input| {
            model[input].shape.as_ref().zip(self.inputs.get(&model[input].name)).is_some_and(|(a, b)| departs(a, b))
        })
    }
}

/// Hands out symbols with distinct ASCII names.
#[derive(Default)]
pub(super) struct Symbols {
    taken: FxHashSet<String>,
    by_declared_name: FxHashMap<String, Dim>,
    count: u32,
    fresh_count: u32,
}

impl Symbols {
    pub fn input_shape(&mut self, model: &Model, input: TensorId, sizes: &InputSizes) -> Option<Shape> {
        let tensor = &model[input];
        let entered = sizes.inputs.get(&tensor.name);
        let declared = tensor.shape.as_ref().filter(|shape| entered.is_none_or(|entered| entered.len() == shape.len()));
        let rank = entered.map(Vec::len).or(declared.map(Vec::len)).filter(|&rank| rank <= MAX_RANK)?;
        let name_of = |axis: usize| match declared.map(|shape| &shape[axis]) {
            Some(DeclaredDim::Named(name)) => Some(name.as_str()),
            _ => None,
        };
        let fixed = |axis: usize| entered.map_or_else(|| declared?[axis].fixed(), |entered| entered[axis]);
        let roles = input_roles(model, input, &(0..rank).map(name_of).collect_vec());
        let axis = |axis: usize| {
            let size = match (fixed(axis), name_of(axis)) {
                (Some(size), name) => {
                    if let Some(name) = name {
                        self.by_declared_name.entry(name.to_owned()).or_insert(size.into());
                    }
                    size.into()
                }
                (None, Some(name)) if self.by_declared_name.contains_key(name) => self.by_declared_name[name].clone(),
                (None, name) => {
                    let unnamed =
                        || roles[axis].map_or_else(|| format!("{}_{axis}", tensor.name), |role| role.name().to_owned());
                    let spelling = self.unused_name(
                        &name
                            .filter(|name| !is_generated(name) || roles[axis].is_none())
                            .and_then(identifier)
                            .or_else(|| identifier(&unnamed()))
                            .unwrap_or("dim".into()),
                    );
                    let value = sizes.dims.get(&spelling).or_else(|| sizes.dims.get(name?));
                    // A cache is empty on the first step; any other input has something in it.
                    let least = i64::from(!["past", "cache"].iter().any(|word| spelling.contains(word)));
                    let source = SymbolSource::Input { tensor: input, axis };
                    let size = value.map_or_else(|| self.symbol(spelling, least, source), |&value| value.into());
                    self.by_declared_name.extend(name.map(|name| (name.to_owned(), size.clone())));
                    size
                }
            };
            Axis::from(size).with_role(roles[axis])
        };
        Some((0..rank).map(axis).collect())
    }

    /// The size that a name in a declared shape stands for.
    pub fn declared(&mut self, name: &str, unknown: Unknown) -> Dim {
        if let Some(size) = self.by_declared_name.get(name) {
            return size.clone();
        }
        let size = self.fresh(unknown);
        self.by_declared_name.insert(name.to_owned(), size.clone());
        size
    }

    pub fn fresh(&mut self, unknown: Unknown) -> Dim {
        loop {
            self.fresh_count += 1;
            let name = format!("n{}", self.fresh_count);
            if !self.taken.contains(&name) {
                return self.symbol(name, 0, SymbolSource::Fresh(unknown));
            }
        }
    }

    fn symbol(&mut self, name: String, least: i64, source: SymbolSource) -> Dim {
        self.count += 1;
        Dim::symbol(Arc::new(Symbol { number: self.count, name, least, source }))
    }

    fn unused_name(&mut self, wanted: &str) -> String {
        // Past the first few, start from the count, so that thousands of inputs do not each try thousands of names.
        let numbers = (2..10).chain(self.taken.len().max(10)..);
        let mut names = std::iter::once(wanted.to_owned()).chain(numbers.map(|number| format!("{wanted}_{number}")));
        let name = names.find(|name| !self.taken.contains(name) && name != "min" && name != "max").unwrap_or_default();
        self.taken.insert(name.clone());
        name
    }
}

/// The name as an ASCII identifier; None where nothing of it would be left.
fn identifier(name: &str) -> Option<String> {
    /// Every size downstream spells a symbol out.
    const LONGEST: usize = 120;
    let mut joined =
        name.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').filter(|part| !part.is_empty()).join("_");
    joined.truncate(LONGEST);
    let joined = if joined.starts_with(|c: char| c.is_ascii_digit()) { format!("d{joined}") } else { joined };
    joined.contains(|c: char| c.is_ascii_alphabetic()).then_some(joined)
}

fn role_by_name(name: &str) -> Option<Role> {
    let name = name.to_ascii_lowercase();
    let has = |words: &[&str]| words.iter().any(|word| name.contains(word));
    match name.as_str() {
        "n" | "b" | "bs" => Some(Role::Batch),
        "h" => Some(Role::Height),
        "w" => Some(Role::Width),
        "c" => Some(Role::Channel),
        "t" => Some(Role::Sequence),
        _ if has(&["batch", "批"]) => Some(Role::Batch),
        _ if has(&["height", "高"]) => Some(Role::Height),
        _ if has(&["width", "宽"]) => Some(Role::Width),
        _ if has(&["channel"]) => Some(Role::Channel),
        _ if has(&["seq", "len", "time", "frame", "token", "step"]) => Some(Role::Sequence),
        _ => None,
    }
}

/// Roles by the dimensions' names, then by the conventions for images and for the first axis.
fn input_roles(model: &Model, input: TensorId, names: &[Option<&str>]) -> Vec<Option<Role>> {
    let tensor = &model[input];
    let mut roles = names.iter().map(|name| role_by_name((*name)?)).collect_vec();
    let first = usize::from(!model.batchless);
    let size = |axis: usize| tensor.shape.as_ref()?.get(axis)?.fixed();
    let image: &[Role] = match tensor.layout {
        _ if names.len() != first + 3 => &[],
        Some(Layout::Nhwc) => &[Role::Height, Role::Width, Role::Channel],
        Some(Layout::Nc4hw4) => &[Role::Channel, Role::Height, Role::Width],
        _ if size(first) == Some(3) => &[Role::Channel, Role::Height, Role::Width],
        _ if size(first + 2) == Some(3) => &[Role::Height, Role::Width, Role::Channel],
        _ => &[],
    };
    for (role, usual) in roles.iter_mut().skip(first).zip(image) {
        role.get_or_insert(*usual);
    }
    if !model.batchless && roles.len() >= 2 && !roles.contains(&Some(Role::Batch)) && may_be_batch(model, input, &roles)
    {
        roles[0].get_or_insert(Role::Batch);
    }
    roles
}

/// Exporters number the dimensions that nobody named.
fn is_generated(name: &str) -> bool {
    let stem = name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '_' || c == '.');
    stem.len() < name.len() && ["s", "unk", "DynamicDimension", "p2o.DynamicDimension"].contains(&stem)
}

/// Words for things that are listed along a first axis and then pooled or compared, as samples are not.
const COUNTED: [&str; 14] = [
    "num", "node", "edge", "box", "point", "layer", "row", "beam", "anchor", "instance", "frame", "roi", "patch",
    "expert",
];

/// The first axis of the first input usually is the batch, and that of another is if nothing tells them apart.
fn may_be_batch(model: &Model, input: TensorId, roles: &[Option<Role>]) -> bool {
    let leading = |input: TensorId| match model[input].shape.as_ref()?.first()? {
        DeclaredDim::Named(name) if is_generated(name) => Some(&DeclaredDim::Open),
        dim => Some(dim),
    };
    let counts_things = |name: &str| {
        let name = name.to_ascii_lowercase();
        name.split(|c: char| !c.is_ascii_alphabetic()).any(|word| COUNTED.iter().any(|thing| word.starts_with(thing)))
    };
    let names_batch = |input| matches!(leading(input), Some(DeclaredDim::Named(name)) if name.contains("batch"));
    let name = model[input].name.to_ascii_lowercase();
    let sizes = model[input].shape.iter().flatten().map(DeclaredDim::fixed).collect_vec();
    let is_image =
        roles.contains(&Some(Role::Height)) || ["image", "img", "pixel"].iter().any(|word| name.contains(word));
    let is_something_else = match (leading(input), &sizes[..]) {
        (Some(DeclaredDim::Named(name)), _) => counts_things(name) || model.inputs().take(16).any(names_batch),
        // One image, with its channels first or last.
        (_, [Some(3), _, _] | [_, _, Some(3)]) if is_image => true,
        // The two channels of a recording.
        (_, [Some(2), None]) => model[input].dtype.is_some_and(DType::is_float),
        // A list of things has no axis to spare for a batch.
        (_, [_, _]) => name.ends_with('s') && counts_things(&name),
        _ => false,
    };
    !is_something_else && model.inputs().next().is_some_and(|first| leading(first) == leading(input))
}
