//! Classical machine learning, and the optimisers of training graphs.

use super::*;
use DType::{Float32, Int64};
use Operand::Input;

pub fn lower(node: &Node) -> Lowered {
    let data = |output| formula(Category::Data, [output]);
    let regressor =
        |dtype: Type, targets: i64| per_row(move |rows| vec![Output::new(dtype.clone(), [rows, targets.into()])]);
    Ok(match node.op_type() {
        "Binarizer" | "Imputer" => Semantics::map(X, Unary::Other).into(),
        "Scaler" | "Normalizer" => math::map_to(Unary::Normalize, Float32).into(),
        "LabelEncoder" if node.op.attribute("classes_strings").is_none() => {
            let lists = [("values_strings", DType::String), ("values_int64s", Int64), ("values_floats", Float32)];
            let listed = lists.into_iter().find(|(name, _)| node.length(name) > 0).map(|(_, dtype)| dtype);
            data(Output::shaped_like(listed.or_else(|| node.tensor("values_tensor")?.dtype), X))
        }
        "CategoryMapper" | "LabelEncoder" => Lowering::late(|forms| {
            let dtype = if forms.first()?.dtype? == DType::String { Int64 } else { DType::String };
            Some(Semantics::formula(Category::Data, [Output::shaped_like(dtype, X)]).into())
        }),
        "OneHotEncoder" => {
            data(Output::new(Float32, [whole(0), (node.length("cats_strings") + node.length("cats_int64s")).into()]))
        }
        "ArrayFeatureExtractor" => by_rank(|rank| {
            let head = if rank == 1 { 1.into() } else { before(0, -1) };
            Semantics::formula(Category::Data, [Output::new(X, [head, Size::Count(Input(1)).into()])])
        }),
        "FeatureVectorizer" => regressor(
            Float32.into(),
            node.ints("inputdimensions").iter().fold(0, |sum, &size| sum.saturating_add(size)),
        ),
        "DictVectorizer" => {
            data(Output::new(Type::Unknown, [1, node.length("string_vocabulary") + node.length("int64_vocabulary")]))
        }
        "CastMap" => {
            let dtype = match node.text("cast_to") {
                "TO_STRING" => DType::String,
                "TO_INT64" => Int64,
                _ => Float32,
            };
            let length = if node.text("map_form") == "SPARSE" {
                node.int("max_map").unwrap_or(1).into()
            } else {
                Size::Fresh(0)
            };
            data(Output::new(dtype, [1.into(), length]))
        }
        "ZipMap" => data(Output { dtype: Type::Unknown, shape: None }),

        "LinearRegressor" => regressor(Float32.into(), node.int("targets").unwrap_or(1)),
        "SVMRegressor" => regressor(Float32.into(), 1),
        "TreeEnsembleRegressor" => regressor(Float32.into(), node.int("n_targets").unwrap_or(1)),
        "TreeEnsemble" => regressor(X.into(), node.int("n_targets").unwrap_or(1)),
        "LinearClassifier" | "SVMClassifier" | "TreeEnsembleClassifier" => classifier(node),
        _ => return Err(Unlowered::Unknown),
    })
}

/// A vector is one row.
fn per_row(outputs: impl Fn(Size) -> Vec<Output> + Send + Sync + 'static) -> Lowering {
    by_rank(move |rank| Semantics::formula(Category::Layer, outputs(if rank <= 1 { 1.into() } else { dim(0, 0) })))
}

fn classifier(node: &Node) -> Lowering {
    let names = node.length("classlabels_strings");
    let label = if names > 0 { DType::String } else { Int64 };
    let classes = names.max(node.length("classlabels_ints")).max(node.length("classlabels_int64s"));
    // Without probabilities, a support-vector machine scores every pair of classes.
    let pairwise = node.length("vectors_per_class") > 0 && node.length("prob_a") == 0 && classes > 2;
    let scores =
        if pairwise { Size::from(classes) * (classes - 1) / 2 } else { classes.max(node.length("intercepts")).into() };
    per_row(move |rows| vec![Output::new(label, [rows.clone()]), Output::new(Float32, [rows, scores.clone()])])
}

pub fn lower_training(node: &Node) -> Lowered {
    let results = node.op.outputs.len();
    // An optimiser takes a rate, a step, the tensors, their gradients and its state, and gives the tensors and the state.
    let (first, tensors) = match node.op_type() {
        "Adagrad" | "Momentum" => (2, results / 2),
        "Adam" => (2, results / 3),
        "Gradient" => (0, results),
        _ => return Err(Unlowered::Unknown),
    };
    let output = |position| Output::like(Input(first + position + if position < tensors { 0 } else { tensors }));
    Ok(formula(Category::Other, (0..results).map(output).collect::<Vec<_>>()))
}
