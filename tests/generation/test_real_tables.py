"""The downloaded tables, from a server on this machine that has small made-up files."""

import functools
import hashlib
import http.server
import threading

import numpy as np
import pandas as pd
import pooch
import pytest

import bnlab
from bnlab.generation import real_tables


def write_files(folder):
    rng = np.random.default_rng(0)
    names = ["red", "osr_c", "ir_1", "diode_ir_1", "l_11"]
    tunnel = pd.DataFrame(rng.normal(size=(40, 5)), columns=names)
    tunnel.to_csv(folder / "light_tunnel.csv", index=False)
    matrix = pd.DataFrame(0, names[::-1], names[::-1])
    matrix.loc[["red", "diode_ir_1"], "ir_1"] = 1
    matrix.to_csv(folder / "light_tunnel_graph.csv")

    services = ["site", "gate", "relay", "store"]  # each calls the next
    levels = [services, ["latency", "requests"], ["Average", "p99"]]
    columns = pd.MultiIndex.from_product(levels, names=["microservice", "metric", "statistic"])
    metrics = pd.DataFrame(-1.0, pd.RangeIndex(40, name="unix_timestamp"), columns)
    for service, n_missing in zip(services, [0, 4, 30, 3], strict=True):
        metrics[service, "latency", "Average"] = [np.nan] * n_missing + [*range(n_missing, 40)]
    metrics.to_csv(folder / "petshop.csv")
    pd.DataFrame(np.eye(4, k=1), services, services).to_csv(folder / "petshop_graph.csv")

    arrays = {f"syntren/data{n}": rng.normal(n, 0.01, (40, 3)) for n in (1, 10)}
    arrays |= {"syntren/DAG1": np.eye(3, k=1), "syntren/DAG10": np.eye(3, k=-2)}
    with (folder / "syntren.zip").open("wb") as file:
        np.savez(file, **arrays)


@pytest.fixture
def served(tmp_path, monkeypatch):
    """The server's folder, and the paths that it has been asked for."""
    (folder := tmp_path / "served").mkdir()
    write_files(folder)
    asked = []

    class Handler(http.server.SimpleHTTPRequestHandler):
        def log_request(self, *_):
            asked.append(self.path)

    server = http.server.HTTPServer(("127.0.0.1", 0), functools.partial(Handler, directory=folder))
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    hashes = {one.name: hashlib.sha256(one.read_bytes()).hexdigest() for one in folder.iterdir()}
    monkeypatch.setattr(real_tables, "_HOST", f"http://127.0.0.1:{server.server_port}")
    monkeypatch.setattr(real_tables, "_FILES", {name: (name, one) for name, one in hashes.items()})
    monkeypatch.setattr(pooch, "os_cache", lambda name: tmp_path / "cache" / name)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.delenv("BNLAB_DATA")
    yield folder, asked
    server.shutdown()
    server.server_close()


def table(name, n_cases=30):
    return bnlab.simulate("table", n_cases, name=name, seed=0)


def test_the_tunnel_keeps_its_varied_columns_and_is_downloaded_once(served):
    (data, truth), (again, _) = table("light_tunnel"), table("light_tunnel")
    assert (sorted(data), truth.arcs) == (["ir_1", "l_11", "red"], (("red", "ir_1"),))
    assert data.equals(again)
    assert served[1] == ["/light_tunnel.csv", "/light_tunnel_graph.csv"]


def test_petshops_arcs_run_against_the_calls_and_through_dropped_services(served):
    data, truth = table("petshop", 37)
    assert (sorted(data), truth.arcs) == (["site", "store"], (("store", "site"),))
    assert sorted(data["site"]) == list(range(3, 40))


def test_each_set_of_syntren_has_its_own_rows_and_graph(served):
    (first, chain), (tenth, arc) = table("syntren"), table("syntren_10")
    assert [first.mean(axis=None), tenth.mean(axis=None)] == pytest.approx([1, 10], abs=0.01)
    assert (chain.arcs, arc.arcs) == ((("G0", "G1"), ("G1", "G2")), (("G2", "G0"),))


def test_a_study_names_a_downloaded_table(served):
    source = {"kind": "table", "name": "syntren"}
    study = {"replicates": 1, "n_cases": 30, "sources": source, "learners": "sort_regress"}
    truth, _ = bnlab.run_study(study, workers=1).graphs(0)
    assert set(truth.arcs) == {("G0", "G1"), ("G1", "G2")}


@pytest.mark.parametrize(("content", "cause"), [(None, "HTTPError"), ("other", "hash was wrong")])
def test_a_failed_download_names_the_file_and_keeps_nothing(served, tmp_path, content, cause):
    (path := served[0] / "petshop.csv").unlink()
    if content:
        path.write_text(content)
    with pytest.raises(ValueError, match=f"petshop.csv could not be .*{cause}.*BNLAB_DATA"):
        table("petshop")
    assert not list((tmp_path / "cache" / "bnlab").iterdir())


def test_with_a_folder_nothing_is_downloaded_and_its_files_are_checked(served, monkeypatch):
    folder, asked = served
    monkeypatch.setenv("BNLAB_DATA", str(folder))
    assert table("syntren")[0].shape == (30, 3)
    (folder / "syntren.zip").write_text("other")
    with pytest.raises(ValueError, match=r"syntren\.zip in BNLAB_DATA .* not an exact copy"):
        table("syntren")
    (folder / "syntren.zip").unlink()
    with pytest.raises(ValueError, match=r"BNLAB_DATA names .* has no syntren\.zip"):
        table("syntren")
    assert not asked


def test_a_misspelt_name_gets_the_right_one():
    with pytest.raises(ValueError, match="did you mean 'petshop'"):
        table("pet_shop")
