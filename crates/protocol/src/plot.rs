//! Charts whose values a worker works out, and that the page only draws.

use crate::cell::CellLink;

crate::wire! {
    /// How a chart marks its values.
    #[derive(Copy, Eq, Hash)]
    pub enum PlotKind {
        /// Each point has a bar for each series, side by side.
        Bars,
        /// A line joins each series' values.
        Lines,
        /// Each value is a dot.
        Dots,
        /// Each point is a bar that spans from its position to its end.
        Histogram,
    }

    /// What the positions along a chart's horizontal axis mean.
    #[derive(Copy)]
    pub enum PlotScale {
        /// The points are evenly spaced in their order, and the axis shows their labels.
        Labels,
        /// A position is a number.
        Numbers,
        /// A position is a time in UTC, in milliseconds since 1970.
        Times,
    }

    /// A bar, line or scatter chart.
    pub struct Plot {
        /// How the values are marked.
        pub kind: PlotKind,
        /// What the points' positions mean.
        pub scale: PlotScale,
        /// The title of the horizontal axis.
        pub x_title: String,
        /// The title of the vertical axis.
        pub y_title: String,
        /// Whether the values are sizes in bytes.
        pub is_in_bytes: bool,
        /// The name of each series.
        pub series: Vec<String>,
        /// The points, from left to right.
        pub points: Vec<PlotPoint>,
    }

    /// The values at one place along a chart's horizontal axis.
    #[derive(Default)]
    pub struct PlotPoint {
        /// Where it lies, unless the scale is of labels.
        pub position: f64,
        /// Where its range ends, in a histogram.
        pub end: Option<f64>,
        /// What it is called.
        pub label: String,
        /// Each series' finite value, if it has one here.
        pub values: Vec<Option<f64>>,
        /// The lines of its tooltip that follow the label.
        pub details: String,
        /// Whether it is marked as a period with no data.
        pub is_gap: bool,
    }

    /// Which columns of a result to chart, by name. A column that is `None` is chosen by its type.
    pub struct PlotChoice {
        /// How the values are marked.
        pub kind: PlotKind,
        /// The column along the horizontal axis.
        pub x: Option<String>,
        /// The column of values. `None` means every other numeric column.
        pub y: Option<String>,
        /// The column whose values each get a series of their own.
        pub split_by: Option<String>,
    }

    /// A tree that is drawn from left to right. A node may have several parents.
    pub struct NodeTree {
        /// The title of each level.
        pub levels: Vec<String>,
        /// The meaning of each [`TreeNode::group`].
        pub groups: Vec<String>,
        /// The nodes. Those of one level are in order from the top.
        pub nodes: Vec<TreeNode>,
    }

    /// One box of a [`NodeTree`].
    pub struct TreeNode {
        /// The index of its level.
        pub level: u8,
        /// The index of its group, which sets its colour.
        pub group: u8,
        /// Its first line.
        pub title: String,
        /// Its second line.
        pub detail: String,
        /// The indexes of its parents among the tree's nodes.
        pub parents: Vec<u32>,
        /// Where a click on it leads.
        pub link: Option<CellLink>,
        /// Whether it is the one of its level whose children are shown.
        pub is_chosen: bool,
    }
}
