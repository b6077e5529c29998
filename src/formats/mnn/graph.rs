//! Reads one graph's ops and the tensors between them.

use std::borrow::Cow;

use rustc_hash::{FxHashMap, FxHashSet};

use super::lower::Native;
use super::{CATALOG, Reader, control, layout, runtime_dtype, salvage};
use crate::formats::flatbuffer::{Options, Table, Vector};

use crate::model::*;

/// Op numbers that meant something else before a release.
const FORMER_OPS: &[(i32, Version, &str)] = &[
    (6, Version(2, 3, 0), "Bias"),
    (40, Version(3, 2, 0), "MVN"),
    (57, Version(2, 8, 0), "QuantizedMatMul"),
    (59, Version(2, 8, 0), "QuantizedRelu"),
    (60, Version(2, 8, 0), "QuantizedRelu6"),
    (92, Version(3, 0, 0), "StringJoin"),
    (155, Version(2, 8, 1), "QuantizeLinear"),
    (156, Version(2, 8, 1), "DequantizeLinear"),
    (262, Version(2, 2, 2), "Relu6Grad"),
    (268, Version(2, 1, 2), "ZeroGrad"),
];

/// Slots of an op's table.
pub mod slot {
    pub const INPUTS: usize = 0;
    pub const PARAMETER: usize = 1;
    pub const NAME: usize = 3;
    pub const OUTPUTS: usize = 4;
    pub const TYPE: usize = 5;
    pub const DEFAULT_LAYOUT: usize = 6;
}

pub struct GraphTables<'a> {
    pub ops: Vector<'a, Table<'a>>,
    pub names: Vector<'a, Cow<'a, str>>,
    pub descriptions: Vector<'a, Table<'a>>,
}

/// A graph's tensors by their index in the file. Slots that no op uses never become tensors.
pub struct Tensors<'a> {
    graph: GraphId,
    names: Vec<Option<Cow<'a, str>>>,
    /// The latest tensor in each slot, and whether an op wrote it. Old models overwrite a slot in place.
    current: Vec<Option<(TensorId, bool)>>,
}

impl Tensors<'_> {
    pub fn read(&mut self, reader: &mut Reader, index: i32) -> Option<TensorId> {
        self.access(reader, index, false)
    }

    fn access(&mut self, reader: &mut Reader, index: i32, writes: bool) -> Option<TensorId> {
        // A negative index is an omitted operand.
        let index = usize::try_from(index).ok()?;
        let count = self.current.len();
        let Some(current) = self.current.get_mut(index) else {
            reader.damage.add(|| format!("tensor {index} is used, but its graph lists only {count} tensors"));
            return None;
        };
        let (id, written) = current.filter(|&(_, written)| !(written && writes)).unwrap_or_else(|| {
            let name = reader.buffer.copy_of(self.names[index].as_deref().unwrap_or_default());
            let name = if name.is_empty() { &format!("%{index}") } else { name };
            (reader.model.add_numbered_tensor(self.graph, name), false)
        });
        *current = Some((id, written || writes));
        reader.buffer.mention(&reader.model[id].name).map(|()| id)
    }

    pub fn named<'b>(&self, names: impl Iterator<Item = Cow<'b, str>>) -> Vec<TensorId> {
        let used = self.names.iter().zip(&self.current);
        let ids: FxHashMap<_, _> = used.filter_map(|(name, &current)| Some((name.as_deref()?, current?.0))).collect();
        names.filter_map(|name| ids.get(name.as_ref()).copied()).collect()
    }
}

impl<'a> Reader<'a> {
    pub fn read_graph(&mut self, graph: GraphId, tables: GraphTables<'a>) -> Tensors<'a> {
        let names: Vec<_> = tables.names.entries().collect();
        let mut tensors = Tensors { graph, current: vec![None; names.len()], names };
        self.damage.check(self.buffer, || "the lists of ops and tensors".into());
        for (index, table) in tables.ops.entries().enumerate() {
            if self.model.ops.len() > MAX_OPS {
                break;
            }
            let table = table.or_else(|| {
                self.damage.check(self.buffer, || format!("op {index}"));
                salvage::op(&tables.ops, index, tensors.current.len())
            });
            let id = table.map(|table| self.read_op(table, &mut tensors));
            let is_damaged = self.damage.check(self.buffer, || format!("op {index}"));
            if let Some(op) = id.map(|id| self.model.op_mut(id)) {
                op.index = index as u32;
                if is_damaged {
                    op.mark_damaged();
                }
            }
        }
        for description in tables.descriptions.iter() {
            self.damage.check(self.buffer, || "a tensor's description".into());
            let index = usize::try_from(description.scalar::<i32>(1)).ok();
            if let Some((id, _)) = index.and_then(|index| *tensors.current.get(index)?) {
                self.describe(id, description);
            }
        }
        self.damage.check(self.buffer, || "a tensor's description".into());
        tensors
    }

    fn read_op(&mut self, table: Table<'a>, tensors: &mut Tensors) -> OpId {
        let graph = tensors.graph;
        let number = table.scalar::<i32>(slot::TYPE);
        let former = self.model.writer_version.and_then(|version| {
            FORMER_OPS.iter().find(|&&(reused, since, _)| reused == number && version < since).map(|&(.., name)| name)
        });
        let op_type = former.or_else(|| CATALOG.member("Op", number.into()));
        let mut op =
            Op::new(op_type.map_or_else(|| format!("OpType {number}").into(), Label::from), table.text(slot::NAME));
        let [inputs, outputs] = [(slot::INPUTS, false), (slot::OUTPUTS, true)].map(|(slot, writes)| {
            table.vector::<i32>(slot).iter().map(|index| tensors.access(self, index, writes)).collect()
        });
        CATALOG.connect(&mut op, inputs, outputs);

        let parameter = table.union(slot::PARAMETER).filter(|_| former.is_none());
        let parameter = parameter.and_then(|(tag, table)| Some((CATALOG.member("Parameter", tag.into())?, table)));
        let default_layout = CATALOG.label("Layout", table.get::<i8>(slot::DEFAULT_LAYOUT).unwrap_or(1).into());
        let mut native = Native {
            inputs: op.inputs.len(),
            default_layout: layout(&default_layout),
            version: self.model.writer_version,
            has_parameter: parameter.is_some(),
            ..Native::default()
        };
        if let Some((kind, table)) = parameter {
            CATALOG.add_attributes(kind, table, &mut op.attributes);
        }
        if self.buffer.has_damage() {
            // Its sizes may be among what is lost, but an input is still one.
            let is_input = op.op_type == "Input" && graph == GraphId::MAIN;
            self.model.graph_mut(graph).inputs.extend(op.output(0).filter(|_| is_input));

            return self.model.add_op(graph, op);
        }
        if let Some((kind, table)) = parameter {
            match kind {
                "Input" if op.op_type == "Input" && graph == GraphId::MAIN => self.declare_input(&op),
                "Blob" => self.read_constant(&op, table),
                "Extra" => add_free_attributes(&mut op, table.vector(3)),
                "Plugin" => add_free_attributes(&mut op, table.vector(1)),
                "If" | "While" => self.control.push(control::Pending { op: self.next_op(), parameter: table }),
                _ => self.read_weights(graph, &mut op, kind, table, &mut native),
            }
        }
        if op.op_type == "Shape" {
            op.attributes.push(Attribute::new("defaultDimentionFormat", AttributeValue::Text(default_layout)));
        }
        native.apply(&mut op);
        self.model.add_op(graph, op)
    }

    /// The id that the op being read will have.
    pub fn next_op(&self) -> OpId {
        OpId(self.model.ops.len() as u32)
    }

    fn declare_input(&mut self, op: &Op) {
        let Some(id) = op.output(0) else { return };
        let options = Options(op);
        let tensor = self.model.tensor_mut(id);
        tensor.dtype = runtime_dtype(options.text("dtype"));
        tensor.layout = layout(options.text("dformat"));
        // A scalar and an input of unknown shape both have no sizes. ONNX models declare their ranks.
        if options.has("dims") || self.origin == "ONNX" || tensor.dtype != Some(DType::Float32) {
            // Old converters wrote 0 for a named dimension.
            tensor.set_sizes(options.ints("dims").iter().map(|&size| if size == 0 { -1 } else { size }));
        }
        self.model.graph_mut(GraphId::MAIN).inputs.push(id);
    }

    fn describe(&mut self, id: TensorId, description: Table) {
        let tensor = self.model.tensor_mut(id);
        if let Some(blob) = description.table(0).filter(|_| self.is_static && tensor.shape.is_none()) {
            let sizes = blob.ints::<i32>(0);
            if self.buffer.has_damage() {
                return;
            }
            tensor.set_sizes(sizes);
            tensor.layout = layout(&CATALOG.label("Layout", blob.scalar::<i8>(1).into()));
            tensor.dtype = runtime_dtype(&CATALOG.label("DataType", blob.get::<i32>(2).unwrap_or(1).into()));
        }
        // A constant's own data is not quantised, whatever scale the runtime gives it later.
        if let Some(info) = description.table(4).filter(|_| tensor.constant.is_none()) {
            let (scales, zero_points) = ([info.scalar(0)].into(), [info.scalar::<f32>(1) as i64].into());
            tensor.quantization = Some(Box::new(Quantization { scales, zero_points, axis: None }));
        }
    }

    /// A static model is a list of low-level kernels, which give the shape and layout that the file states.
    pub fn lower_static_kernels(&mut self) {
        for id in self.model.op_ids() {
            let op = &self.model[id];
            let (Lowering::Opaque, Some(output)) = (&op.lowering, op.output(0)) else { continue };
            let tensor = &self.model[output];
            let Some(sizes) = tensor.sizes().filter(|_| op.outputs.len() == 1) else { continue };
            let step = Semantics::formula(Category::Data, [Output::new(tensor.dtype, sizes)]);
            self.model.op_mut(id).lowering = Plan::from(step).with_layout(tensor.layout).into();
        }
    }

    /// The outputs of a model that names none. Only the main graph has been read so far.
    pub fn unread_results(&self) -> Vec<TensorId> {
        let read: FxHashSet<_> = self.model.ops.iter().flat_map(Op::input_tensors).collect();
        let computing = self.model.ops.iter().filter(|op| !matches!(op.lowering, Lowering::Marker));
        computing.flat_map(Op::output_tensors).filter(|id| !read.contains(id)).collect()
    }
}

/// The named attributes of an op that the converter passed through, or of a plugin.
fn add_free_attributes<'a>(op: &mut Op, attributes: Vector<'a, Table<'a>>) {
    for attribute in attributes.iter() {
        let value = match attribute.table(7) {
            Some(list) if list.has(0) => {
                AttributeValue::Texts(list.vector::<Cow<str>>(0).iter().map(Into::into).collect())
            }
            Some(list) if list.has(2) => AttributeValue::Floats(list.vector::<f32>(2).iter().map(Into::into).collect()),
            Some(list) => AttributeValue::Ints(list.ints::<i32>(1)),
            None if attribute.has(0) => AttributeValue::Text(attribute.text(0).into_owned().into()),
            None if attribute.has(5) => AttributeValue::Float(attribute.scalar::<f32>(5).into()),
            None if attribute.has(2) => AttributeValue::Bool(attribute.scalar(2)),
            None if attribute.has(6) => AttributeValue::Text("tensor".into()),
            None => AttributeValue::Int(attribute.scalar::<i32>(1).into()),
        };
        op.attributes.push(Attribute::new(attribute.text(3).into_owned(), value));
    }
}
