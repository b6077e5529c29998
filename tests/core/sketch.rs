//! Builds small models straight from neutral semantics.

use std::sync::Arc;

use opscope::analysis::{Analysis, Options};
use opscope::model::*;
use opscope::shapes::InputSizes;

pub const X: Operand = Operand::Input(0);
pub const Y: Operand = Operand::Input(1);

pub struct Sketch {
    pub builder: Builder,
    /// Where ops are added.
    pub graph: GraphId,
}

/// Sizes as in `"batch 3 224"`.
fn dims(text: &str) -> Vec<DeclaredDim> {
    text.split_whitespace().map(|dim| dim.parse().map_or(DeclaredDim::Named(dim.into()), DeclaredDim::Fixed)).collect()
}

impl Sketch {
    pub fn new() -> Self {
        let mut builder = Builder::new("onnx");
        builder.path = "model.onnx".into();
        Self { builder, graph: GraphId::MAIN }
    }

    pub fn typed_input(&mut self, name: &str, dtype: DType, shape: &str) -> TensorId {
        let id = self.builder.add_tensor(self.graph, name);
        self.builder.tensor_mut(id).dtype = Some(dtype);
        self.declare(id, shape);
        self.builder.graph_mut(self.graph).inputs.push(id);
        id
    }

    pub fn input(&mut self, name: &str, shape: &str) -> TensorId {
        self.typed_input(name, DType::Float32, shape)
    }

    pub fn declare(&mut self, tensor: TensorId, shape: &str) {
        self.builder.tensor_mut(tensor).shape = Some(dims(shape));
    }

    pub fn weight(&mut self, name: &str, sizes: &[i64]) -> TensorId {
        self.builder.add_constant(self.graph, name, DType::Float32, sizes, Constant::Absent)
    }

    pub fn op(&mut self, op_type: &'static str, inputs: &[TensorId], lowering: impl Into<Lowering>) -> TensorId {
        let name = format!("block/{op_type}_{}", self.builder.ops.len());
        let output = self.builder.add_tensor(self.graph, format!("{name}:0"));
        let mut op = Op::new(op_type, name);
        op.inputs = inputs.iter().map(|&input| Port::new("input", input)).collect();
        op.outputs = vec![Port::new("output", output)];
        op.lowering = lowering.into();
        self.builder.add_op(self.graph, op);
        output
    }

    pub fn binary(&mut self, op_type: &'static str, function: Binary, a: TensorId, b: TensorId) -> TensorId {
        self.op(op_type, &[a, b], Semantics::elementwise(function, [X, Y]))
    }

    pub fn mean(&mut self, x: TensorId, axes: &[i64], keep_dims: bool) -> TensorId {
        self.op("ReduceMean", &[x], Semantics::reduce(X, Reduction::Mean, Operand::Ints(axes.to_vec()), keep_dims))
    }

    pub fn softmax(&mut self, x: TensorId, axis: i64, span: AxisSpan) -> TensorId {
        self.op(
            "Softmax",
            &[x],
            Semantics::Along { input: X, function: AxisFunction::Softmax, axes: Operand::Int(axis), span },
        )
    }

    pub fn reshape(&mut self, x: TensorId, shape: &[i64]) -> TensorId {
        self.op("Reshape", &[x], Semantics::reshape(X, Operand::Ints(shape.to_vec())))
    }

    /// 3 by 3, padded by 1.
    pub fn conv(&mut self, x: TensorId, [inputs, outputs]: [i64; 2], stride: i64) -> TensorId {
        let filter = self.weight(&format!("filter_{}", self.builder.ops.len()), &[outputs, inputs, 3, 3]);
        let window = Window {
            kernel: vec![3; 2],
            strides: vec![stride; 2],
            padding: Padding::Explicit(vec![(1, 1); 2]),
            ..Window::default()
        };
        self.op(
            "Conv",
            &[x, filter],
            Semantics::from(Conv::new(X, Filter::Tensor(Y, FilterOrder::OutInKernel), window)),
        )
    }

    pub fn upsample(&mut self, x: TensorId, scales: &[f64]) -> TensorId {
        self.op(
            "Resize",
            &[x],
            Semantics::from(Resize { input: X, scales: Operand::Floats(scales.to_vec()), ..Resize::default() }),
        )
    }

    /// A graph whose one output is what `body` returns.
    pub fn subgraph(&mut self, body: impl FnOnce(&mut Self) -> TensorId) -> GraphId {
        let graph = self.builder.add_graph("body");
        let outer = std::mem::replace(&mut self.graph, graph);
        let output = body(self);
        self.builder.graph_mut(graph).outputs.push(output);
        self.graph = outer;
        graph
    }

    pub fn control(&mut self, inputs: &[TensorId], graphs: &[GraphId], semantics: Semantics) -> TensorId {
        let output = self.op("Control", inputs, semantics);
        self.builder.ops.last_mut().unwrap().subgraphs = graphs.iter().map(|&graph| ("body".into(), graph)).collect();
        output
    }

    /// The last op's result is the output.
    pub fn finish(mut self) -> Arc<Model> {
        let last = self.builder.main().ops.last().and_then(|&op| self.builder[op].output(0));
        self.builder.graph_mut(GraphId::MAIN).outputs.extend(last);
        Arc::new(self.builder.finish())
    }
}

pub fn analyse_at(model: &Arc<Model>, dims: &[(&str, i64)]) -> Analysis {
    let sizes =
        InputSizes { dims: dims.iter().map(|&(name, size)| (name.into(), size)).collect(), ..InputSizes::default() };
    Analysis::new(model.clone(), Options { sizes, ..Options::default() }).unwrap()
}

pub fn analyse<T>(dims: &[(&str, i64)], build: impl FnOnce(&mut Sketch) -> T) -> (Analysis, T) {
    let mut sketch = Sketch::new();
    let built = build(&mut sketch);
    (analyse_at(&sketch.finish(), dims), built)
}
