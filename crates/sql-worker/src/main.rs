//! The SQL worker, which is downloaded for the first query.

use icesonde_sql::Worker;
use icesonde_workers::port;

fn main() {
    let worker = Worker::new(port::send);
    port::listen(move |message, payload| worker.hear(message, payload));
}
