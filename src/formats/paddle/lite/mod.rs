//! Paddle Lite's `.nb`: a header, the program, then the weights. The header's meta version says how they are encoded.

mod flat;
mod kernel;
mod naive;

use bytes::Buf;
use rustc_hash::{FxHashMap, FxHashSet};

use super::assemble;
use super::desc::Block;
use super::lower::{self, Dialect};
use super::weights::{self, Audit, Weight};
use crate::formats::{Source, byte_length, cut_short};
use crate::model::{Builder, DType, Model, Problem, Version};

const HEADER_BYTES: usize = 26;
const NEWEST_META: u16 = 2;

/// Builds without a tag record their commit. These are the last commits of the release branches and their tags.
const RELEASE_COMMITS: [(&str, Version); 12] = [
    ("cd09a8e", Version(2, 13, 0)),
    ("102697b", Version(2, 13, 0)),
    ("523d539", Version(2, 12, 0)),
    ("f294964", Version(2, 12, 0)),
    ("51ca3de", Version(2, 11, 0)),
    ("6f20460", Version(2, 11, 0)),
    ("30fe065", Version(2, 10, 0)),
    ("fec57de", Version(2, 10, 0)),
    ("25ee87e", Version(2, 9, 0)),
    ("a23944d", Version(2, 8, 0)),
    ("d5b0d52", Version(2, 7, 0)),
    ("e2120b2", Version(2, 6, 0)),
];

struct Header<'a> {
    meta: u16,
    opt_version: &'a str,
    program_bytes: u64,
}

impl<'a> Header<'a> {
    fn read(mut bytes: &'a [u8]) -> Option<Self> {
        let meta = bytes.try_get_u16_le().ok().filter(|&meta| meta < 16)?;
        // What follows the first NUL is garbage.
        let opt_version = str::from_utf8(bytes.split_off(..16)?.split(|&byte| byte == 0).next()?).ok()?;
        let program_bytes = bytes.try_get_u64_le().ok().filter(|length| (16..1 << 32).contains(length))?;
        let is_commit = opt_version.len() >= 7 && opt_version.bytes().all(|byte| byte.is_ascii_hexdigit());
        let is_tag = opt_version.contains('.') && opt_version.bytes().all(|byte| byte.is_ascii_graphic());
        // A build made outside a Git checkout has no version at all.
        let is_blank =
            opt_version.is_empty() && meta == NEWEST_META && bytes.try_get_u32_le().is_ok_and(|root| root < 64);
        (is_commit || is_tag || is_blank).then_some(Self { meta, opt_version, program_bytes })
    }

    fn version(&self) -> Option<Version> {
        let release = RELEASE_COMMITS.iter().find(|(commit, _)| self.opt_version.starts_with(commit));
        let tag = || Version::parse(self.opt_version).filter(|_| self.opt_version.contains('.'));
        release.map(|&(_, version)| version).or_else(tag)
    }
}

/// A weight as the file stores it.
struct Param<'a> {
    name: String,
    dtype: Option<DType>,
    sizes: Vec<i64>,
    data: &'a [u8],
}

/// What could be read of one part of the file, and why the rest could not, as a phrase that follows its name.
type Partial<T> = (Vec<T>, Option<String>);

pub fn recognise(bytes: &[u8]) -> bool {
    Header::read(bytes).is_some()
}

pub fn read(source: &Source) -> Result<Model, String> {
    let bytes = &source.bytes()[..];
    let header = Header::read(bytes).ok_or("has no Paddle Lite header")?;
    if header.meta > NEWEST_META {
        return Err(format!(
            "is a Paddle Lite model of meta version {}; opscope reads 0 to {NEWEST_META}",
            header.meta
        ));
    }
    let end = HEADER_BYTES.saturating_add(header.program_bytes as usize);
    let program = &bytes[..end.min(bytes.len())];
    let (mut blocks, mut damage) = if header.meta == 0 { naive::blocks(program) } else { flat::blocks(program) };
    if end > bytes.len() {
        damage = Some(cut_short(bytes.len(), end as u64));
    }
    if blocks.first().is_none_or(|block| block.ops.iter().all(|op| op.op_type == assemble::UNREADABLE)) {
        return Err(damage.map_or("is a Paddle Lite model with no ops".into(), |fault| {
            format!("{fault}. None of its ops can be read")
        }));
    }

    let mut builder = Builder::new(super::LITE.id);
    builder.writer_version = header.version();
    builder.description = format!("Paddle Lite {}", header.opt_version).trim_end().into();
    builder.add_property("opt version", header.opt_version);
    builder.add_property("meta version", header.meta.to_string());
    builder
        .problems
        .extend(damage.map(|fault| Problem::damaged(format!("The file {fault}. Part of the graph is lost."))));
    prepare(&mut blocks);
    let weights = assemble::build(&mut builder, blocks);
    kernel::summarise(&mut builder);

    let (params, damage) = match header.meta {
        0 => naive::params(bytes, end),
        1 => flat::combined_params(bytes, end),
        _ => flat::streamed_params(bytes, end),
    };
    let mut params: FxHashMap<_, _> = params.into_iter().map(|param| (param.name.clone(), param)).collect();
    let file = builder.add_file(source.weight_file());
    let readers = weights::first_readers(&builder);
    let mut audit =
        Audit::new(&damage.map_or("The file".into(), |fault| format!("The file {fault}. It")), weights.len());
    for tensor in weights {
        let weight = params.remove(&builder[tensor].name).and_then(|Param { dtype, sizes, data, .. }| {
            let data = data.get(..usize::try_from(byte_length(dtype?, &sizes)?).ok()?)?;
            Some(Weight { dtype: dtype?, sizes, data: source.constant(file, data) })
        });
        if let Some(weight) = weight {
            weight.store(&mut builder, tensor);
            continue;
        }
        // Fusion and quantisation change a weight, and leave its declaration as it was.
        let declared = builder.tensor_mut(tensor);
        (declared.dtype, declared.shape) = (None, None);
        if readers.contains_key(&tensor) && end <= bytes.len() {
            audit.lacks(tensor);
        }
    }
    audit.report(&mut builder);
    kernel::type_inputs(&mut builder, &readers);
    kernel::attach_scales(&mut builder);
    let dialect = Dialect::of_lite(&builder);
    lower::all(&mut builder, dialect);
    Ok(builder.finish())
}

fn prepare(blocks: &mut [Block]) {
    let feeds = blocks.iter().flat_map(|block| &block.ops).filter(|op| op.op_type == "feed");
    let inputs: FxHashSet<_> = feeds.flat_map(|op| &op.outputs).flat_map(|(_, names)| names.clone()).collect();
    for block in blocks {
        // Fusion and the reuse of names leave these declarations stale.
        for var in block.vars.iter_mut().filter(|var| !var.persistable && !inputs.contains(&var.name)) {
            (var.dtype, var.dims) = (None, None);
        }
        // Old converters record no sizes at all, which is not the same as a scalar.
        block.vars.iter_mut().for_each(|var| var.dims = var.dims.take().filter(|dims| !dims.is_empty()));
        block.ops.iter_mut().for_each(kernel::describe);
    }
}
