import numpy as np
import pytest
from scipy.sparse import csr_array

import decisiongym as dg
from decisiongym.agents.mepomdp import solve
from decisiongym.core.records import digest
from decisiongym.envs.mepomdp import Model, write_model
from tests.oracles import Dense, dense_of, random_dense


def test_sparse_and_dense_arrays_give_the_same_model():
    dense = random_dense(2)
    sparse = Model([csr_array(m) for m in dense.T], [csr_array(m) for m in dense.O], dense.R, csr_array(dense.starts))
    assert digest(sparse) == digest(dense.model()) == digest(Model.from_record(sparse.to_record()))
    assert sparse.tables.reward == pytest.approx(np.einsum("ast,ato,asto->sa", *dense[:3]))


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"T": np.ones((2, 3, 3))}, "'T: 0 : 0' sums to 3"),
        ({"T": np.ones((2, 3, 2)) / 2}, r"not \(A, S, S\)"),
        ({"O": np.ones((3, 3, 1))}, "emissions"),
        ({"O": np.full((2, 3, 2), np.nan)}, "no probability"),
        ({"R": np.ones((3, 2))}, "rewards have the shape"),
        ({"R": np.full((2, 3), np.inf)}, "finite"),
        ({"starts": [[1, 0]]}, "starts have the shape"),
        ({"starts": [[2, -1, 0]]}, "no probability"),
    ],
)
def test_wrong_arrays_are_refused(change, cause):
    with pytest.raises(dg.InputError, match=cause):
        random_dense(0, states=3, actions=2)._replace(**change).model()


@pytest.mark.parametrize("seed", range(6))
def test_a_union_matches_by_name_and_keeps_each_model_whole(seed):
    first, second = (random_dense(seed + shift, actions=3, symbols=2, starts=1) for shift in (0, 51))
    order = [2, 0, 1]
    shuffled = Dense(second.T[order], second.O[order][..., ::-1], second.R[order][..., ::-1], second.starts)
    union = dense_of(
        Model.union([first.model(actions="abc", observations="xy"), shuffled.model(actions="cab", observations="yx")])
    )
    size = first.T.shape[1]
    for index, (states, part) in enumerate([(slice(0, size), first), (slice(size, None), second)]):
        expected = dense_of(part.model())
        assert union.T[:, states, states] == pytest.approx(expected.T)
        assert union.O[:, states] == pytest.approx(expected.O)
        assert union.R[:, states, states] == pytest.approx(expected.R)
        assert union.starts[index, states] == pytest.approx(part.starts[0])


def test_a_union_refuses_other_names_and_asks_for_a_discount():
    dense = random_dense(0, actions=2, symbols=2)
    with pytest.raises(dg.InputError, match=r"actions by name.*b, c"):
        Model.union([dense.model(actions="ab"), dense.model(actions="ac")])
    with pytest.raises(dg.InputError, match="observations by name"):
        Model.union([dense.model(observations="xy"), dense.model()])
    union = Model.union([dense.model(discount=0.5), dense.model(discount=0.9)])
    with pytest.raises(dg.InputError, match="different discounts"):
        solve(union, 2)
    assert solve(union, 2, discount=0.7).value == pytest.approx(solve(dense.model(), 2, discount=0.7).value)


def test_a_task_needs_its_files_no_more_once_it_is_built(tmp_path):
    paths = [tmp_path / name for name in ("calm.pomdp", "storm.pomdp.gz")]
    for seed, path in enumerate(paths):
        write_model(random_dense(seed, states=3, actions=2, symbols=2).model(discount=0.5), path)
    task = dg.make_task("decisiongym/MEPOMDP-v0", model=paths)
    for path in paths:
        path.unlink()
    assert (task.model.start_names, task.discount, task.horizon) == (("calm", "storm"), 0.5, 10)
    changed = task.replace(initial_states=[0, 2])
    assert changed.model.start_names == ("calm/state 0", "calm/state 2", "storm/state 0", "storm/state 2")
    assert changed.options.model == paths
    assert digest(changed.replace(initial_states=None)) == digest(task)
