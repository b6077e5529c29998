//! MNN: one FlatBuffer with no signature, whose weights may lie in `<model>.weight`.

mod control;
mod graph;
mod lower;
mod packed;
mod salvage;
mod store;
mod weights;

use std::borrow::Cow;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use super::flatbuffer::{Buffer, Catalog, Cause, DamageLog, Table};
use super::{Format, Source, has_extension};
use crate::model::{Builder, DType, GraphId, Layout, Model, Version};
use graph::GraphTables;
use store::Store;

pub const FORMAT: Format =
    Format { id: "mnn", name: "MNN", extensions: &["mnn", "weight"], recognise, read, graph_candidates, extract: None };

static CATALOG: LazyLock<Catalog> = LazyLock::new(|| Catalog::parse(include_str!("../../../assets/mnn/catalog.toml")));

/// Slots of the root table.
mod net {
    pub const BIZ_CODE: usize = 0;
    pub const DESCRIPTIONS: usize = 1;
    pub const EXTRA_INFO: usize = 2;
    pub const OPS: usize = 3;
    pub const OUTPUT_NAMES: usize = 4;
    pub const SOURCE: usize = 6;
    pub const TENSOR_NAMES: usize = 7;
    pub const USAGE: usize = 9;
    pub const SUBGRAPHS: usize = 10;
    pub const UUID: usize = 11;
}

fn recognise(bytes: &[u8]) -> bool {
    // The root follows its own field list at once. Other FlatBuffer formats put four letters between the two.
    let has_signature = bytes.get(4..8).is_none_or(|word| word.iter().all(u8::is_ascii_alphanumeric));
    let buffer = Buffer::new(bytes);
    let Some(root) = buffer.root().filter(|root| !has_signature && root.position() <= 64) else { return false };
    let lists = [root.vector::<u32>(net::OPS).len(), root.vector::<u32>(net::TENSOR_NAMES).len()];
    let is_cut = buffer.take_damage().is_some_and(|damage| matches!(damage.cause, Cause::PastEnd(_)));
    let has_graph = root.has(net::OPS) && root.has(net::TENSOR_NAMES) && (is_cut || !lists.contains(&0));
    has_graph || Version::parse(&converter_version(root)).is_some()
}

fn converter_version(root: Table<'_>) -> Cow<'_, str> {
    root.table(net::EXTRA_INFO).map(|info| info.text(2)).unwrap_or_default()
}

fn graph_candidates(weights: &Path) -> Vec<PathBuf> {
    has_extension(weights, "weight").then(|| weights.with_extension("")).into_iter().collect()
}

/// The state of reading one file.
struct Reader<'a> {
    buffer: &'a Buffer<'a>,
    model: Builder,
    damage: DamageLog,
    store: Store<'a>,
    /// The framework that the model was converted from.
    origin: &'static str,
    /// The model was frozen at one input size, and states every tensor's shape.
    is_static: bool,
    /// `If` and `While` ops, which are linked once every graph is read.
    control: Vec<control::Pending<'a>>,
}

fn read(source: &Source) -> Result<Model, String> {
    let buffer = Buffer::new(source.bytes());
    let root = buffer.root().ok_or("has no readable root table")?;
    let mut model = Builder::new(FORMAT.id);
    let member = |enumeration, slot| CATALOG.member(enumeration, root.scalar::<i8>(slot).into()).unwrap_or_default();
    let (origin, usage) = (member("Source", net::SOURCE), member("Usage", net::USAGE));
    if !root.has(net::OPS) {
        let hint = if usage == "INFERENCE_STATIC" { "; --saveStaticModel needs every input size fixed" } else { "" };
        return Err(format!("is an MNN file with no ops, so its conversion failed{hint}"));
    }
    let version = converter_version(root);
    model.writer_version = Version::parse(&version);
    model.description = if model.writer_version.is_some() { format!("MNN {version}") } else { "MNN".into() };
    model.add_property("converter version", version);
    // Caffe is number 0, which tools that build a model directly leave in place too.
    model.add_property("converted from", if origin == "CAFFE" { "" } else { origin });
    model.add_property("usage", usage);
    model.add_property("business code", root.text(net::BIZ_CODE));
    model.add_property("UUID", root.text(net::UUID));

    let mut reader = Reader {
        buffer: &buffer,
        store: Store::new(source, &mut model),
        model,
        damage: DamageLog::default(),
        origin,
        is_static: usage == "INFERENCE_STATIC",
        control: Vec::new(),
    };
    reader.damage.check(&buffer, || "the header".into());
    reader.read_main(root);
    for subgraph in root.vector::<Table>(net::SUBGRAPHS).iter() {
        reader.read_subgraph(subgraph);
    }
    if reader.is_static {
        reader.lower_static_kernels();
    }
    reader.link_control_flow();
    reader.damage.check(&buffer, || "a sub-graph".into());
    if reader.damage.is_empty() {
        // The exporter of language models keeps tables in the weights file that no op refers to.
        let may_have_surplus = root.text(net::BIZ_CODE) == "llm";
        reader.store.report(&mut reader.model, may_have_surplus);
    }
    reader.damage.finish(&buffer, reader.model)
}

impl<'a> Reader<'a> {
    fn read_main(&mut self, root: Table<'a>) {
        let tables = GraphTables {
            ops: root.vector(net::OPS),
            names: root.vector(net::TENSOR_NAMES),
            descriptions: root.vector(net::DESCRIPTIONS),
        };
        let tensors = self.read_graph(GraphId::MAIN, tables);
        let names = root.vector::<Cow<str>>(net::OUTPUT_NAMES).iter();
        let mut outputs = tensors.named(names);
        if outputs.is_empty() {
            outputs = self.unread_results();
        }
        self.model.graph_mut(GraphId::MAIN).outputs = outputs;
    }

    fn read_subgraph(&mut self, table: Table<'a>) {
        let id = self.model.add_graph(table.text(0));
        let tables = GraphTables { names: table.vector(3), ops: table.vector(4), descriptions: table.vector(5) };
        let mut tensors = self.read_graph(id, tables);
        let [inputs, outputs] =
            [1, 2].map(|slot| table.vector::<i32>(slot).iter().filter_map(|index| tensors.read(self, index)).collect());
        let graph = self.model.graph_mut(id);
        (graph.inputs, graph.outputs) = (inputs, outputs);
    }
}

/// The type that the runtime computes in: it has no bool, and nothing wider than 32 bits.
fn runtime_dtype(name: &str) -> Option<DType> {
    Some(match name {
        "DT_FLOAT" | "DT_DOUBLE" | "DT_HALF" => DType::Float32,
        "DT_INT32" | "DT_INT64" | "DT_BOOL" | "DT_QINT32" => DType::Int32,
        "DT_UINT8" | "DT_QUINT8" => DType::Uint8,
        "DT_INT8" | "DT_QINT8" => DType::Int8,
        "DT_INT16" | "DT_QINT16" => DType::Int16,
        "DT_UINT16" | "DT_QUINT16" => DType::Uint16,
        "DT_BFLOAT16" => DType::Bfloat16,
        "DT_STRING" => DType::String,
        _ => return None,
    })
}

fn layout(name: &str) -> Option<Layout> {
    [Layout::Nchw, Layout::Nhwc, Layout::Nc4hw4].into_iter().find(|layout| layout.name() == name)
}

#[cfg(test)]
mod tests {
    #[test]
    fn catalog_defines_every_name_it_uses() {
        assert_eq!(super::CATALOG.undefined_names("Op"), [""; 0]);
    }
}
