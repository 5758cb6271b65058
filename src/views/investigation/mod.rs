//! Views across history. Most read from the option `from` to the pinned snapshot.

mod bisect;
mod chart;
mod compare;
mod probe;
mod range;
mod trace;

pub use self::bisect::BisectView;
pub use self::chart::ChartView;
pub use self::compare::CompareView;
pub use self::range::RangeCorrection;
pub use self::trace::TraceView;
