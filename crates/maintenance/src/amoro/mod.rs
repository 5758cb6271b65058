//! Apache Amoro's classes of files, its verdict on a partition, and its health score.

mod evaluation;
mod settings;

pub use evaluation::{
    HealthScores, OptimizingTrigger, OptimizingType, PartitionEvaluation, table_scores,
};
pub use settings::{AmoroFileClass, AmoroSettings};
