//! TFLite, also called LiteRT: one FlatBuffer marked `TFL3`, whose weights may follow it in the same file.

mod custom;
mod lower;
mod ops;
mod sparse;
mod tensors;

use std::borrow::Cow;
use std::path::PathBuf;
use std::sync::LazyLock;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::flatbuffer::{Buffer, Catalog, DamageLog, Table, Vector};
use super::{Format, Source};
use crate::model::{Builder, FileId, GraphId, MAX_OPS, Model, TensorId};

pub const FORMAT: Format = Format {
    id: "tflite",
    name: "TFLite",
    extensions: &["tflite", "lite"],
    recognise: |bytes| bytes.get(4..8) == Some(b"TFL3"),
    read,
    graph_candidates: |_| Vec::new(),
    extract: None,
};

static CATALOG: LazyLock<Catalog> =
    LazyLock::new(|| Catalog::parse(include_str!("../../../assets/tflite/catalog.toml")));

/// Slots of the root table.
mod root {
    pub const VERSION: usize = 0;
    pub const OP_CODES: usize = 1;
    pub const SUBGRAPHS: usize = 2;
    pub const DESCRIPTION: usize = 3;
    pub const BUFFERS: usize = 4;
    pub const METADATA: usize = 6;
    pub const SIGNATURES: usize = 7;
    pub const EXTERNAL_FILES: usize = 8;
    pub const EXTERNAL_BUFFERS: usize = 9;
}

/// Slots of a subgraph's table.
mod subgraph {
    pub const TENSORS: usize = 0;
    pub const INPUTS: usize = 1;
    pub const OUTPUTS: usize = 2;
    pub const OPS: usize = 3;
    pub const NAME: usize = 4;
}

/// The state of reading one file.
struct Reader<'a> {
    source: &'a Source,
    buffer: &'a Buffer<'a>,
    root: Table<'a>,
    file: FileId,
    model: Builder,
    damage: DamageLog,
    op_codes: Vector<'a, Table<'a>>,
    /// Weights in other files, by id.
    external: FxHashMap<u32, Table<'a>>,
    /// Those files, once asked for.
    external_files: FxHashMap<PathBuf, Option<(FileId, Source)>>,
    /// The tensors of the subgraph being read, by their index in it.
    tensors: Vec<TensorId>,
    /// That subgraph tells scalars from tensors of unknown rank. In older files both have an empty shape.
    marks_ranks: bool,
    /// What to say about a weight's storage on the ops that read it.
    storage_notes: FxHashMap<TensorId, String>,
    /// The constants whose data is too short, each with what it lacks.
    short_weights: Vec<(TensorId, String)>,
}

fn read(source: &Source) -> Result<Model, String> {
    let buffer = Buffer::new(source.bytes());
    let unreadable = || {
        buffer.lost_graph().or_else(|| buffer.take_damage().map(|damage| format!("has no readable graph: {damage}")))
    };
    let root = buffer.root().ok_or_else(|| unreadable().unwrap_or_default())?;
    // Converters put these last, so they best tell how long a cut file should be.
    let op_codes = root.vector(root::OP_CODES);
    let subgraphs: Vec<_> = root.vector::<Table>(root::SUBGRAPHS).entries().take(MAX_OPS).collect();
    if subgraphs.first().is_none_or(Option::is_none) {
        return Err(unreadable().unwrap_or_else(|| "holds no graph".into()));
    }
    let mut model = Builder::new(FORMAT.id);
    model.description = format!("TFLite schema {}", root.scalar::<u32>(root::VERSION));
    let mut reader = Reader {
        source,
        buffer: &buffer,
        root,
        file: model.add_file(source.weight_file()),
        model,
        damage: DamageLog::default(),
        op_codes,
        external: root.vector::<Table>(root::EXTERNAL_BUFFERS).iter().map(|table| (table.scalar(0), table)).collect(),
        external_files: FxHashMap::default(),
        tensors: Vec::new(),
        marks_ranks: false,
        storage_notes: FxHashMap::default(),
        short_weights: Vec::new(),
    };
    // Ops refer to graphs by position, so all exist before any is read.
    for index in 1..subgraphs.len() {
        reader.model.add_graph(format!("subgraph {index}"));
    }
    reader.damage.check(&buffer, || "the header".into());
    for (id, table) in reader.model.graph_ids().zip(&subgraphs) {
        if let Some(table) = *table {
            reader.read_subgraph(id, table);
        }
    }
    reader.read_properties(&subgraphs);
    if reader.damage.is_empty() {
        reader.report_weights();
    }
    reader.damage.finish(&buffer, reader.model)
}

impl<'a> Reader<'a> {
    fn read_subgraph(&mut self, id: GraphId, table: Table<'a>) {
        let name = table.text(subgraph::NAME);
        if !name.is_empty() {
            self.model.graph_mut(id).name = name.into_owned();
        }
        let mut tensors: Vec<_> = table.vector::<Table>(subgraph::TENSORS).entries().collect();
        self.damage.check(self.buffer, || format!("the tensors of subgraph {}", id.0));
        self.declare_tensors(id, &mut tensors);
        let [inputs, outputs] = [subgraph::INPUTS, subgraph::OUTPUTS]
            .map(|slot| self.tensor_list(table, slot).into_iter().flatten().collect());
        let graph = self.model.graph_mut(id);
        (graph.inputs, graph.outputs) = (inputs, outputs);
        self.damage.check(self.buffer, || format!("subgraph {}", id.0));
        self.read_ops(id, table.vector(subgraph::OPS));
        self.read_constants(id, &tensors);
    }

    /// The tensors that a list of indices names. An omitted one is -1.
    fn tensor_list(&mut self, table: Table, slot: usize) -> Vec<Option<TensorId>> {
        let count = self.tensors.len();
        let resolve = |index: i32| {
            let id = self.tensors.get(usize::try_from(index).ok()?).copied();
            if id.is_none() {
                self.damage.add(|| format!("tensor {index} is used, but its graph lists only {count} tensors"));
            }
            id.filter(|&id| self.buffer.mention(&self.model[id].name).is_some())
        };
        table.vector(slot).iter().map(resolve).collect()
    }

    fn read_properties(&mut self, subgraphs: &[Option<Table<'a>>]) {
        self.model.add_property("description", self.root.text(root::DESCRIPTION));
        for entry in self.root.vector::<Table>(root::METADATA).iter() {
            let (name, bytes) = (entry.text(0), self.buffer_bytes(entry.scalar(1)).unwrap_or_default());
            match name.as_ref() {
                "min_runtime_version" => {
                    let version = String::from_utf8_lossy(&bytes[..bytes.len().min(32)]);
                    self.model.add_property("oldest runtime", version.trim_end_matches('\0'));
                }
                "CONVERSION_METADATA" if self.buffer.charge(bytes.len(), entry.position()).is_some() => {
                    let metadata = Buffer::new(bytes);
                    let version = metadata.root().and_then(|root| root.table(0)).map(|environment| environment.text(0));
                    self.model
                        .add_property("TensorFlow", version.unwrap_or_default().chars().take(32).collect::<String>());
                }
                _ => self.model.add_property(name.into_owned(), format!("{} bytes", bytes.len())),
            }
        }
        for signature in self.root.vector::<Table>(root::SIGNATURES).iter() {
            let index = signature.scalar::<u32>(4) as usize;
            let Some(&Some(graph)) = subgraphs.get(index) else { continue };
            let describe = |entry: Table| {
                let tensor = graph.vector::<Table>(subgraph::TENSORS).get(entry.scalar::<u32>(1) as usize);
                format!(
                    "{} = {}",
                    entry.text(0),
                    tensor.map_or(Cow::Borrowed("?"), |tensor| tensor.text(tensors::NAME))
                )
            };
            let [inputs, outputs] = [0, 1].map(|slot| signature.vector(slot).iter().map(describe).join(", "));
            let text = format!(
                "graph {}; takes {inputs}; gives {outputs}",
                self.buffer.copy_of(&self.model.graphs[index].name)
            );
            self.model.add_property(format!("signature {}", signature.text(2)), text);
        }
        self.damage.check(self.buffer, || "the metadata".into());
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn catalog_defines_every_name_it_uses() {
        assert_eq!(super::CATALOG.undefined_names("Op"), [""; 0]);
    }
}
