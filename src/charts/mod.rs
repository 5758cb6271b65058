//! Charts, drawn in SVG at the size that they are shown, so that text never scales.
//!
//! Each chart is a component around a [`frame::ChartFrame`]. Its marks are made by the plain
//! functions of [`shapes`], as there may be thousands. All lengths are in pixels.

mod byte_map;
mod commit_pointer;
mod download;
mod frame;
mod heat_map;
mod histogram;
mod node_tree;
mod plot;
mod ranges;
mod ranked;
mod rollbacks;
mod series;
mod shapes;
mod strip;
mod strip_marks;
mod time_axis;
mod treemap;
mod trend;
mod value_axis;

pub use self::byte_map::ByteMapChart;
pub use self::heat_map::HeatMapChart;
pub use self::histogram::{BarAction, SizeHistogram};
pub use self::node_tree::NodeTreeChart;
pub use self::plot::PlotChart;
pub use self::ranges::RangesChart;
pub use self::ranked::RankedBars;
pub use self::series::SeriesChart;
pub use self::strip::HistoryStrip;
pub use self::strip_marks::{ProbeMark, SnapshotSpan, StripMarks};
pub use self::treemap::TreemapChart;
pub use self::trend::TrendChart;
