//! A pipeline stage: a thread that produces items into a bounded queue.

use std::mem;
use std::panic::resume_unwind;
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::thread::{self, JoinHandle};

use anyhow::{Context, Result, anyhow};

/// Batches in a stage's queue. A longer queue absorbs longer stalls, and takes more memory.
const QUEUE_CAPACITY: usize = 2;

/// Produces items of type `T`, and then a result of type `R`.
pub struct Stage<T, R> {
    receiver: Receiver<Vec<T>>,
    thread: JoinHandle<Result<R>>,
}

/// Dropping it sends the incomplete batch.
pub struct StageSender<T> {
    sender: SyncSender<Vec<T>>,
    batch: Vec<T>,
    batch_size: usize,
}

impl<T> StageSender<T> {
    /// Blocks while the queue is full. Fails if the consumer has failed.
    pub fn send(&mut self, item: T) -> Result<()> {
        self.batch.push(item);
        if self.batch.len() < self.batch_size {
            return Ok(());
        }
        self.send_batch()
    }

    fn send_batch(&mut self) -> Result<()> {
        let result = self.sender.send(mem::take(&mut self.batch));
        result.map_err(|_| anyhow!("the next pipeline stage has stopped"))
    }
}

impl<T> Drop for StageSender<T> {
    fn drop(&mut self) {
        // A consumer that has stopped reports its own error.
        let _ = self.send_batch();
    }
}

impl<T: Send + 'static, R: Send + 'static> Stage<T, R> {
    /// Items are queued in batches of `batch_size`, each of which may cost a context switch.
    pub fn spawn(
        name: &str,
        batch_size: usize,
        produce: impl FnOnce(StageSender<T>) -> Result<R> + Send + 'static,
    ) -> Result<Self> {
        let (sender, receiver) = sync_channel(QUEUE_CAPACITY);
        let sender = StageSender {
            sender,
            batch: Vec::new(),
            batch_size,
        };
        let thread = thread::Builder::new()
            .name(name.to_owned())
            .spawn(move || produce(sender))
            .with_context(|| format!("cannot start the {name} thread"))?;
        Ok(Self { receiver, thread })
    }

    /// Passes each item to `consume`, then returns the producer's result. Errors therefore arrive
    /// in stream order, as in a sequential loop.
    ///
    /// If `consume` fails, the producer is not joined, because it may be blocked on a pipe. It
    /// stops at its next `send`.
    pub fn consume_items(self, consume: impl FnMut(T) -> Result<()>) -> Result<R> {
        self.receiver.into_iter().flatten().try_for_each(consume)?;
        self.thread
            .join()
            .unwrap_or_else(|panic| resume_unwind(panic))
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;
    use std::sync::atomic::{AtomicUsize, Ordering};

    use anyhow::{bail, ensure};

    use super::*;

    const BATCH_SIZE: usize = 3;

    fn spawn_failing_stage(item_count: usize) -> Stage<usize, ()> {
        let produce = move |mut sender: StageSender<usize>| {
            (0..item_count).try_for_each(|index| sender.send(index))?;
            bail!("producer error")
        };
        Stage::spawn("test", BATCH_SIZE, produce).unwrap()
    }

    #[test]
    fn producer_error_follows_all_earlier_items() {
        let mut items = Vec::new();
        let result = spawn_failing_stage(100).consume_items(|item| {
            items.push(item);
            Ok(())
        });
        assert_eq!(result.unwrap_err().to_string(), "producer error");
        assert!(items.into_iter().eq(0..100));
    }

    #[test]
    fn consumer_error_takes_precedence_over_a_later_producer_error() {
        let result = spawn_failing_stage(2).consume_items(|_| bail!("consumer error"));
        assert_eq!(result.unwrap_err().to_string(), "consumer error");
    }

    #[test]
    fn producer_lead_is_bounded() {
        let sent_count = Arc::new(AtomicUsize::new(0));
        let producer_count = sent_count.clone();
        let stage = Stage::spawn("test", BATCH_SIZE, move |mut sender| {
            for index in 0..1_000 {
                sender.send(index)?;
                producer_count.store(index + 1, Ordering::SeqCst);
            }
            Ok(())
        });
        let check_lead = |index: usize| {
            thread::yield_now();
            // The queue, and one batch at each end of it.
            ensure!(sent_count.load(Ordering::SeqCst) <= index + (QUEUE_CAPACITY + 2) * BATCH_SIZE);
            Ok(())
        };
        stage.unwrap().consume_items(check_lead).unwrap();
    }
}
