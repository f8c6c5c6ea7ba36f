use crate::playback::queue::Queue;

#[test]
fn samples_are_heard_one_delay_after_they_are_taken_and_silence_is_not_counted() {
    let mut queue = Queue::default();
    queue.delay = 6;
    queue.push(vec![1.0, 2.0, 3.0]);
    queue.push(vec![4.0, 5.0, 6.0]);
    let mut take = |is_held| {
        let mut samples = [0.0; 4];
        queue.take(&mut samples, is_held);
        (samples, queue.heard(), queue.silent_for())
    };
    assert_eq!(take(false), ([1.0, 2.0, 3.0, 4.0], 0, None));
    assert_eq!(take(true), ([0.0; 4], 2, None));
    assert_eq!(take(false), ([5.0, 6.0, 0.0, 0.0], 4, None));
    assert_eq!(take(false), ([0.0; 4], 6, Some(0)));
    assert_eq!(take(false), ([0.0; 4], 6, Some(4)));
}
