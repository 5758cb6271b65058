//! A tree of boxes, with one level in each column and a curve from each parent to its children.

use icesonde_protocol::plot::{NodeTree, TreeNode};
use leptos::prelude::*;

use super::frame::{ChartFrame, Legend, LegendEntry};
use super::shapes::{Anchor, fitted, label, linked, path, rect};
use crate::state::Router;

const TOP: f64 = 22.0;
const NODE_HEIGHT: f64 = 34.0;
const NODE_PITCH: f64 = 39.0;
/// Where each level starts and ends, as shares of the width.
const LEVELS: [[f64; 2]; 3] = [[0.0, 0.21], [0.29, 0.6], [0.66, 1.0]];

/// The tree, with a legend of its groups. It draws the first three levels.
#[component]
pub fn NodeTreeChart(tree: NodeTree) -> impl IntoView {
    let router = Router::get();
    let groups = tree.groups.iter().enumerate();
    let entries = Vec::from_iter(
        groups.map(|(index, name)| LegendEntry::new(format!("swatch group-{index}"), name)),
    );
    let tops = node_tops(&tree.nodes);
    let height = tops.iter().copied().fold(TOP, f64::max) + NODE_PITCH;
    let label = tree.levels.join(", ");
    let draw = Callback::new(move |width| draw_tree(&tree, &tops, width, router));
    view! {
        <div>
            <ChartFrame label height draw />
            <Legend entries />
        </div>
    }
}

/// Stacks the nodes of each level. The roots, which are few, are spread over the height.
fn node_tops(nodes: &[TreeNode]) -> Vec<f64> {
    let count_in = |level: u8| nodes.iter().filter(|node| node.level == level).count() as f64;
    let root_pitch = (count_in(1) / count_in(0)).max(1.0);
    let mut placed = [0.0; LEVELS.len()];
    let tops = nodes.iter().map(|node| {
        let position = &mut placed[usize::from(node.level).min(LEVELS.len() - 1)];
        let row = match node.level {
            0 => (*position + 0.5) * root_pitch - 0.5,
            _ => *position,
        };
        *position += 1.0;
        TOP + row * NODE_PITCH
    });
    tops.collect()
}

fn draw_tree(tree: &NodeTree, tops: &[f64], width: f64, router: Router) -> AnyView {
    let ends = |node: &TreeNode| {
        LEVELS[usize::from(node.level).min(LEVELS.len() - 1)].map(|share| share * width)
    };
    let titles = tree.levels.iter().zip(LEVELS);
    let mut marks = Vec::from_iter(
        titles.map(|(title, [from, _])| label(from * width, 12.0, Anchor::Start, title)),
    );

    for (node, &top) in tree.nodes.iter().zip(tops) {
        let [left, right] = ends(node);
        let group = node.group;
        let y = top + NODE_HEIGHT / 2.0;
        for parent in node.parents.iter().map(|parent| *parent as usize) {
            let [_, from_x] = ends(&tree.nodes[parent]);
            let from_y = tops[parent] + NODE_HEIGHT / 2.0;
            let middle = from_x.midpoint(left);
            let curve = format!(
                "M{from_x:.1} {from_y:.1}C{middle:.1} {from_y:.1} {middle:.1} {y:.1} {left:.1} {y:.1}"
            );
            marks.push(path(format!("line group-{group}"), curve));
        }

        let chosen = if node.is_chosen { " chosen" } else { "" };
        let shape = rect(
            format!("node group-{group}{chosen}"),
            left + 1.0,
            top,
            right - left - 2.0,
            NODE_HEIGHT,
        );
        marks.push(match node.link.clone() {
            Some(link) => {
                let tip = format!(
                    "{}\n{}\n{}",
                    node.title,
                    node.detail,
                    tree.groups[usize::from(group)]
                );
                linked(move || router.link_href(link.clone()), tip, "", vec![shape])
            }
            None => shape,
        });
        let room = right - left - 16.0;
        marks.push(view! {
            <g class="node-title">{label(left + 8.0, top + 14.0, Anchor::Start, fitted(&node.title, room))}</g>
        }.into_any());
        marks.push(label(
            left + 8.0,
            top + 28.0,
            Anchor::Start,
            fitted(&node.detail, room),
        ));
    }
    marks.into_any()
}
