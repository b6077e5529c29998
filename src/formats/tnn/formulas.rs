//! The TNN layers that have a shape rule of their own.

use super::lower::Planner;
use crate::formats::layer_list::replace_axis;
use crate::model::*;

impl Planner<'_> {
    pub fn by_formula(&mut self, input: &Operand) -> Option<Semantics> {
        let (layer, params) = (self.layer, &self.layer.params);
        let dim = |axis| Size::Dim(input.clone(), axis);
        let other = |axis| Size::Dim(Operand::Input(1), axis);
        let param = |name| Size::from(params.int(name));
        let one = || Size::from(1);
        let like_input = |sizes: Vec<Size>| Output::new(input.clone(), sizes);
        let integers = |sizes: Vec<Size>| Output::new(DType::Int32, sizes);
        let (category, outputs) = match layer.name {
            "LSTMONNX" => {
                let directions = if params.int("direction") >= 2 { 2 } else { 1 };
                if layer
                    .inputs
                    .get(1)
                    .is_some_and(|weights| weights.stored_sizes.as_ref().is_some_and(|sizes| sizes.len() == 3))
                {
                    let features = self.plan.push(Semantics::Flatten { input: input.clone(), first: 2, last: -1 });
                    let features = (Size::Dim(features, 2), "the input's features");
                    self.plan.push(Semantics::require(
                        Clash::MatMul,
                        features,
                        (other(2), "the features that W takes"),
                    ));
                }
                self.plan.work = Some(Size::recurrence(input, 4 * directions, params.int("hidden_size")).into());
                let state = like_input(vec![directions.into(), dim(1), param("hidden_size")]);
                (
                    Category::Layer,
                    vec![like_input(vec![dim(0), dim(1), param("hidden_size") * directions]), state.clone(), state],
                )
            }
            "GridSample" => {
                let shape = [Part::Span(input.clone(), 0, Some(2)), Part::Span(Operand::Input(1), 1, Some(-1))];
                (Category::Pool, vec![Output::new(input.clone(), shape)])
            }
            "RoiAlign" => (
                Category::Pool,
                vec![like_input(vec![other(0), dim(1), param("output_height"), param("output_width")])],
            ),
            "ROIPooling" => {
                let depth = (self.forms.rank(0)? == 5).then(|| param("pooled_d"));
                let sizes = [dim(0), other(1)].into_iter().chain(depth).chain([param("pooled_h"), param("pooled_w")]);
                (Category::Pool, vec![like_input(sizes.collect())])
            }
            "CbamFusedPooling" => (Category::Pool, vec![like_input(vec![dim(0), dim(1), one(), one()]); layer.outputs]),
            "CbamFusedReduce" => (Category::Reduction, vec![like_input(vec![dim(0), 2.into(), dim(2), dim(3)])]),
            "HDRGuide" => (Category::Layer, vec![like_input(vec![dim(0), one(), dim(2), dim(3)])]),
            "Histogram" => (Category::Reduction, vec![integers(vec![param("depth")])]),
            "NonZero" => (Category::Data, vec![integers(vec![Size::Rank(input.clone()), Size::Fresh(0)])]),
            "NonMaxSuppression" => (Category::Data, vec![integers(vec![Size::Fresh(0), 3.into()])]),
            "OneHot" => {
                let depth = if layer.is_given(1) { Size::Value(Operand::Input(1), 0) } else { param("depth") };
                let widened =
                    self.plan.push(Semantics::unsqueeze(input.clone(), Operand::Ints(vec![params.int("axis")])));
                let dtype = if layer.blobs >= 3 { Type::Like(self.input(2)) } else { DType::Int32.into() };
                (Category::Data, vec![Output::new(dtype, replace_axis(&widened, params.int("axis"), [depth]))])
            }
            "PriorBox" => {
                let priors = params.count("aspect_ratios") * params.count("min_sizes") + params.count("max_sizes");
                (Category::Data, vec![like_input(vec![one(), 2.into(), dim(2) * dim(3) * priors * 4, one()])])
            }
            "DetectionOutput" => (Category::Data, vec![like_input(vec![one(), one(), Size::Fresh(0), 7.into()])]),
            "DetectionPostProcess" => {
                let per_box = |size: i64| like_input(vec![dim(0), Size::Fresh(0), size.into(), one()]);
                (Category::Data, vec![per_box(4), per_box(1), per_box(1), like_input(vec![one(); 4])])
            }
            _ => return None,
        };
        Some(Semantics::formula(category, outputs))
    }
}
