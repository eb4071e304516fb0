import copy
import json

import pytest
import torch
from transformers import (
    pipeline,
)

from hf_tbcnn import (
    TreeCNNCollator,
    evaluate_model,
    load_checkpoint,
    prepare_dataset,
)
from hf_tbcnn.network.bag_network import BagNetwork
from hf_tbcnn.network.document_network import DocumentNetwork
from hf_tbcnn.network.encoders import ENCODERS

from helpers import (
    ROOT,
    SMALL,
    create_docred_records,
    create_random_model,
    read_sample_rows,
    run_python,
)

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")


NETWORKS = [
    (task, encoder, pooling)
    for task in ENCODERS
    for encoder in ENCODERS[task]
    for pooling in {"bags": BagNetwork, "documents": DocumentNetwork}[task].poolings
]


@pytest.mark.parametrize(("task", "encoder", "pooling"), NETWORKS)
@pytest.mark.parametrize("size", [1, 30])
def test_scores_and_gradients_equal_cpu(task, encoder, pooling, size):
    on_cpu, processor = create_random_model(task, encoder=encoder, pooling=pooling, dropout=0, word_dropout=0)
    on_gpu = copy.deepcopy(on_cpu.double().train()).cuda()
    data = read_sample_rows() if task == "bags" else create_docred_records(30)
    batch = TreeCNNCollator(processor, on_cpu.config)(prepare_dataset(data, processor, on_cpu.config).to_list()[:size])
    expected, found = on_cpu(**batch), on_gpu(**batch.to("cuda"))
    (expected.loss + found.loss.cpu()).backward()
    torch.testing.assert_close(found.logits.cpu(), expected.logits)
    torch.testing.assert_close(
        *({name: weight.grad for name, weight in model.named_parameters()} for model in (on_gpu, on_cpu)),
        check_device=False,
    )


@pytest.mark.slow
@pytest.mark.parametrize("precision", [[], ["--bf16"], ["--fp16"]], ids=["float32", "bfloat16", "float16"])
@pytest.mark.parametrize("task", ["bags", "documents"])
def test_gpu_trained_model_scores_equally_on_cpu(tmp_path, docred_file, task, precision):
    if task == "bags":
        data, validation = ["--dataset_name", "sample"], read_sample_rows("validation")
    else:
        data, validation = ["--train", docred_file, "--validation", docred_file, *SMALL], create_docred_records(60)
    run = run_python("-m", "hf_tbcnn", "train", *data, "--num_train_epochs", 8, "--output_dir", tmp_path, *precision)
    on_gpu = json.loads(run.stdout)["eval_f1"]
    assert on_gpu > 0.8
    assert evaluate_model(*load_checkpoint(tmp_path), validation)["f1"] == pytest.approx(on_gpu, abs=0.03)


def test_pipeline_uses_gpu_with_equal_facts():
    text = (ROOT / "examples/article.txt").read_text(encoding="utf-8")
    extract = pipeline("relation-extraction")
    found, expected = extract(text), pipeline("relation-extraction", device="cpu")(text)
    assert extract.model.device.type == extract.entity_finder._tagger.encoder.device.type == "cuda" and found
    assert [fact["score"] for fact in found] == pytest.approx([fact["score"] for fact in expected], abs=1e-3)
    assert [(fact["head"], fact["label"], fact["tail"]) for fact in found] == [
        (fact["head"], fact["label"], fact["tail"]) for fact in expected
    ]
