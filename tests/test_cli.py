import json
import subprocess
import sys

import pytest

from bench import regression
from bench.locations import PACKAGE
from bench.registry import method_class, method_summaries

RUN = "run --scale quick --suite mri_noisy"
SMALL = "masks=radial ratios=0.25 samples=1 size=[24,24] steps=1 figures=[]"


@pytest.mark.parametrize(
    ("command", "said"),
    [
        ("rnu", "choose from"),
        ("run --suite mri_nosy", "knee_noisy"),
        ("run --suite absent.yaml", "path of a YAML file"),
        (f"{RUN} --scale huge", "quick"),
        (f"{RUN} --sample 3", "--sample"),
        (f"{RUN} --time-limit -1", "positive"),
        (f"{RUN} scale=full", "--scale"),
        (f"{RUN} methods=[adaptnett]", "bias_tuning"),
        (f"{RUN} methods=[fbp]", "works on ct"),
        (f"{RUN} methods=[]", "at least 1"),
        (f"{RUN} methods=[adaptnet", "cannot read"),
        (f"{RUN} methods=[{{name:pnp,lable:x}}]", "methods"),
        (f"{RUN} ratio=[0.25]", "ratios"),
        (f"{RUN} ratios=[1.5]", "less than or equal to 1"),
        (f"{RUN} ratios=[0]", "greater than 0"),
        (f"{RUN} ratios=[0.01]", "fully sampled centre"),
        (f"{RUN} noise=[-0.1]", "greater than or equal to 0"),
        (f"{RUN} noise=[.nan]", "finite"),
        (f"{RUN} seeds=[abc]", "integer"),
        (f"{RUN} size=[4,4]", "16"),
        (f"{RUN} protocols=[twice]", "'single' or 'redrawn'"),
        (f"{RUN} precision=fp8", "bf16"),
        (f"{RUN} device=tpu", "cpu"),
        (f"{RUN} masks=[spiral]", "radial"),
        (f"{RUN} masks=[absent.npy]", "path of a file"),
        (f"{RUN} datasets=[brian]", "brain"),
        (f"{RUN} split=validation", "no validation images"),
        (f"{RUN} backbones=[absent.safetensors]", "brain_noisy"),
        (f"{RUN} backbones=[prior_natural]", "needs a backbone"),
        (f"{RUN} plugins=[absent.py]", "absent.py"),
        (f"{RUN} method.adaptnet.rate=1", "lr"),
        (f"{RUN} method.adaptnet.variant=best", "'tuned', 'paper' or 'released'"),
        (f"{RUN} method.adaptnett.lr=1", "adaptnet"),
        (f"{RUN} method.gain_tuning.lr=-1", "greater than or equal to 0"),
        (f"{RUN} backbones=knee_noisy training.dataset=brian", "brain"),
        ("run --scale quick --suite ct_sparse noise=0.1", "I0"),
        ("run --scale quick --suite ct_sparse size=[32,48]", "square"),
        (f"{RUN} launcher=cloud", "slurm"),
        ("reconstruct absent.npy --out x.npy", "absent.npy"),
        ("merge a b --out c", "a is not a folder"),
        ("report absent", "holds none"),
        (f"{RUN} tuned=absent.yaml", "absent.yaml"),
        (f"{RUN} leave_out=[ddsl]", "ddssl"),
        (f"{RUN} methods=[rei] method.rei.training.shape.depth=3", "widths"),
        ("tune --suite mri_noisy --trials 7", "at least 8"),
        ("tune --suite mri_noisy split=test", "always uses split=validation"),
        ("tune --suite mri_noisy methods=[pretrained]", "nothing to tune"),
        ("tune --suite mri_noisy --scale quick", "no validation images"),
        ("train --out m.safetensors --method bnn", "no weights of its own"),
        ("tables absent", "not the folder of a run"),
        ("train --out m.safetensors objective=magic", "supervised"),
        ("train --out m.safetensors dataset=sample_photos masks=[spiral]", "radial"),
        ("train --out m.pt", ".safetensors"),
        ("speed --case quick", "gain_tuning"),
        ("data fetch brian", "brain"),
    ],
)
def test_a_mistake_gets_one_line_and_status_2_before_any_work(cli, tmp_path, command, said):
    status, out, error = cli(*command.split())
    assert (status, out, error.count("\n")) == (2, "", 1)
    assert said in error
    assert not list(tmp_path.iterdir())


def test_a_users_suite_extends_a_built_in_one(cli, tmp_path):
    text = "defaults: [mri_noisy]\r\nmethods:\r\n  - {name: zero_filled, label: 'é ${x}'}\r\nnoise: [1e-1]\r\n"
    (tmp_path / "my suite.yaml").write_text(text, encoding="utf-8-sig")
    status, out, _ = cli("run", "--suite", "my suite.yaml", "--scale", "quick", *SMALL.split())
    assert status == 0
    assert out.startswith("my suite, quick scale; images: 1 of sample at 24x24")
    assert "é ${x}" in out
    assert cli("tables", "results/local/my suite")[1].strip() in out


def test_light_commands_do_not_import_torch(tiny, tmp_path):
    tiny(methods="zero_filled")
    commands = [["tables", str(tmp_path / "run")], *(["list", w] for w in ("methods", "suites", "datasets", "models"))]
    code = (
        f"import sys; from bench.cli.main import main; sys.exit(any(map(main, {commands})) or 'torch' in sys.modules)"
    )
    out = subprocess.check_output([sys.executable, "-c", code], cwd=PACKAGE.parent, text=True)
    assert all(name in out for name in ("Zero-filled", "gain_tuning", "mri_noisy", "ct100", "warm-started"))


def test_speed_writes_the_documented_json(cli, tmp_path):
    words = "speed --case bias_tuning --engine plain --engine fast --json s.json size=[24,24] steps=2 samples=2"
    assert cli(*words.split())[0] == 0
    plain, fast = json.loads((tmp_path / "s.json").read_text())
    assert plain.keys() >= {"case", "engine", "seconds_per_image", "psnr", "peak_mb"}
    assert (plain["engine"], fast["engine"]) == ("plain", "fast")
    assert fast["psnr"] == pytest.approx(plain["psnr"], abs=0.05)


def test_the_check_covers_every_method_and_a_rate_of_zero_fails_each_that_adapts():
    adapting = [name for name in method_summaries() if "lr" in method_class(name).model_fields]
    still = regression.measure(method={name: {"lr": 0} for name in adapting})
    ours = {name for name in method_summaries() if not method_class(name).program}  # BART is not ours to guard
    assert set(still.method) == ours
    cases = regression.compare(still)
    assert cases.ok.tolist() == (~cases.method.isin(adapting)).tolist()
    assert cases.drift[~cases.ok].abs().min() > 2 * regression.TOLERANCE


@pytest.mark.parametrize(("shift", "status"), [(0, 0), (0.1, 1), (-0.1, 1), (float("nan"), 1)])
def test_the_check_catches_a_tenth_of_a_decibel_either_way(cli, monkeypatch, shift, status):
    measured = regression.read_csv(regression.baseline_path(), regression.COLUMNS)
    measured.loc[3, "psnr"] += shift
    monkeypatch.setattr(regression, "measure", lambda: measured)
    assert cli("check")[0] == status
