//! Says in full what the picture abbreviates, for whatever is under the pointer.

use egui::Response;

use crate::model::{OpId, TensorId};
use crate::scene::{Hit, Item, Scene};

pub(super) fn attach(response: Response, scene: &Scene, hit: Option<Hit>) -> Response {
    match hit {
        None | Some(Hit::Inside(_)) => response,
        Some(hit) => response.on_hover_ui_at_pointer(|ui| {
            ui.set_max_width(420.0);
            ui.add(egui::Label::new(text(scene, hit)).selectable(false));
        }),
    }
}

fn text(scene: &Scene, hit: Hit) -> String {
    let verb = |group| if scene.is_open(group) { "fold" } else { "open" };
    match hit {
        Hit::Item(Item::Op(op)) => op_text(scene, op),
        Hit::Item(Item::Tensor(tensor)) | Hit::Row { tensor, .. } => tensor_text(scene, tensor),
        Hit::Item(Item::Group(group)) | Hit::Inside(group) => {
            format!("{}\nDouble-click to {}.", scene.outline()[group].path, verb(group))
        }
        Hit::Toggle(group) => format!("Click to {} this group; with Alt, those inside it too.", verb(group)),
        Hit::Arithmetic { .. } => "Show or fold the ops that compute this value.".to_owned(),
        Hit::Enter { graph, .. } => format!("Enter {}", scene.model()[graph].name),
        Hit::Stub { tensor, .. } => format!("{}\nClick to go to the other end.", tensor_text(scene, tensor)),
    }
}

fn op_text(scene: &Scene, op: OpId) -> String {
    let (analysis, model) = (scene.analysis(), scene.model());
    let mut text = format!("{}  #{}", model.op_label(op), model[op].index);
    if let Some(fact) = analysis.shapes[op].stretching() {
        let shapes: Vec<String> = fact.operands.iter().map(|operand| operand.shape.to_string()).collect();
        text += &format!("\nBroadcasts {}", shapes.join(" with "));
    }
    for finding in analysis.findings_at(op).take(3) {
        text += &format!("\n\n{}", finding.headline());
    }
    text
}

fn tensor_text(scene: &Scene, tensor: TensorId) -> String {
    let info = &scene.analysis().shapes[tensor];
    let dtype = info.dtype.map_or("", |dtype| dtype.name());
    format!("{}\n{dtype} {}", scene.model()[tensor].name, info.shape_text())
}
