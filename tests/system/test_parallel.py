import itertools

from emotion_tf.system import parallel


def test_results_keep_their_order_and_an_endless_input_is_read_lazily():
    numbers = itertools.count()
    assert list(itertools.islice(parallel.ordered_map(lambda n: n * n, numbers, 3), 50)) == [n * n for n in range(50)]
    assert next(numbers) <= 60
