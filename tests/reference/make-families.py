"""Writes families/: a tiny random checkpoint of each kind, as transformers saves it, and what PyTorch computes with it.

Needs torch, transformers and sentence-transformers. With --published it writes published.json instead, for the
larger checkpoints of `npm run test:models`.
"""
import json
import shutil
import sys
from pathlib import Path

import torch
import transformers
from sentence_transformers import SentenceTransformer, models
from tokenizers import Tokenizer, decoders, pre_tokenizers, processors
from tokenizers.models import BPE
from transformers import AutoConfig, AutoModel, AutoModelForCausalLM, AutoTokenizer, PreTrainedTokenizerFast

HERE = Path(__file__).parent
OUT = HERE / "families"
SMALL = dict(vocab_size=264, hidden_size=16, intermediate_size=24, num_hidden_layers=2, num_attention_heads=4)
DECODER = dict(SMALL, num_key_value_heads=2, max_position_embeddings=512, bos_token_id=0, eos_token_id=1, pad_token_id=2)
LLAMA3 = dict(rope_type="llama3", rope_theta=500.0, factor=8.0, low_freq_factor=1.0, high_freq_factor=4.0, original_max_position_embeddings=32)
WINDOW = dict(use_sliding_window=True, sliding_window=12, max_window_layers=1)
GEMMA_ROPE = dict(full_attention=dict(rope_type="linear", factor=4.0, rope_theta=1000.0), sliding_attention=dict(rope_type="default", rope_theta=50.0))
DECODERS = {
    "llama": dict(head_dim=12, rope_parameters=LLAMA3, attention_bias=True, mlp_bias=True, tie_word_embeddings=True),
    "mistral": dict(head_dim=6, sliding_window=12),
    "qwen2": dict(WINDOW, tie_word_embeddings=True),
    "qwen3": dict(WINDOW, head_dim=10, tie_word_embeddings=True),
    "gemma3_text": dict(head_dim=8, sliding_window=12, layer_types=["sliding_attention", "full_attention"], query_pre_attn_scalar=5,
                        rope_parameters=GEMMA_ROPE, final_logit_softcapping=8.0),
}
IDS = [(index * 37 + 11) % 259 for index in range(150)]
ENDS = [5, 6, 140, 141, 150]
TEXTS = ["a cat", "", "Über café ☕", "long " * 30]
TEMPLATE = "{% for m in messages %}<s>{{ m.role }}: {{ m.content }}</s>{% endfor %}{% if add_generation_prompt %}<s>assistant: {% endif %}"


def rounded(values):
    return [round(value, 5) for value in values.flatten().tolist()]


def byte_tokenizer(single, **settings):
    vocabulary = ["<s>", "</s>", "<pad>", *sorted(pre_tokenizers.ByteLevel.alphabet())]
    tokenizer = Tokenizer(BPE({token: index for index, token in enumerate(vocabulary)}, []))
    tokenizer.pre_tokenizer, tokenizer.decoder = pre_tokenizers.ByteLevel(add_prefix_space=False), decoders.ByteLevel()
    tokenizer.post_processor = processors.TemplateProcessing(single=single, special_tokens=[("<s>", 0), ("</s>", 1)])
    return PreTrainedTokenizerFast(tokenizer_object=tokenizer, bos_token="<s>", eos_token="</s>", pad_token="<pad>", **settings)


def randomised(model):
    """Norms start as ones and biases as zeros, which would hide their absence."""
    torch.manual_seed(0)
    for name, values in model.named_parameters():
        is_gain = "norm.weight" in name.lower() and "Gemma" not in type(model).__name__
        values.copy_((torch.randn_like(values) * 0.35 + is_gain).bfloat16())
    return model.eval()


def families():
    shutil.rmtree(OUT, ignore_errors=True)
    expected = {"method": f"transformers {transformers.__version__}, float32", "ids": IDS, "ends": ENDS, "texts": TEXTS, "logits": {}}
    byte_tokenizer("<s> $A", chat_template=TEMPLATE).save_pretrained(OUT / "tokenizer")
    for name, settings in DECODERS.items():
        model = randomised(AutoModelForCausalLM.from_config(AutoConfig.for_model(name, **DECODER, **settings), attn_implementation="eager"))
        logits = model(torch.tensor([IDS])).logits[0]
        expected["logits"][name] = [rounded(logits[end - 1, ::4]) for end in ENDS]
        if name == "llama":
            greedy = model.generate(torch.tensor([[0, 40, 41]]), max_new_tokens=12, do_sample=False, repetition_penalty=1.5)
            expected["penalised"] = greedy[0].tolist()
        model.bfloat16().save_pretrained(OUT / name, max_shard_size="14KB" if name == "mistral" else "1GB")

    bert = OUT / "bert"
    randomised(AutoModel.from_config(AutoConfig.for_model("bert", **SMALL, max_position_embeddings=40))).save_pretrained(bert)
    byte_tokenizer("<s> $A </s>").save_pretrained(bert)
    encoder = models.Transformer(str(bert), max_seq_length=24)
    embedder = SentenceTransformer(modules=[encoder, models.Pooling(16, pooling_mode="cls"), models.Normalize()], device="cpu")
    expected["embeddings"] = {"cls": rounded(embedder.encode(TEXTS))}
    embedder.save(str(bert), create_model_card=False)
    for mode in ["mean", "max", "mean_sqrt_len_tokens", "lasttoken"]:
        expected["embeddings"][mode] = rounded(SentenceTransformer(modules=[encoder, models.Pooling(16, pooling_mode=mode)], device="cpu").encode(TEXTS))
    for file in OUT.glob("*/tokenizer.json"):
        file.write_text(json.dumps(json.loads(file.read_text())))
    (OUT / "expected.json").write_text(json.dumps(expected))


def published():
    name, messages = "HuggingFaceTB/SmolLM2-360M-Instruct", [{"role": "user", "content": "Why is the sky blue?"}]
    model, tokenizer = AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32), AutoTokenizer.from_pretrained(name)
    ids = tokenizer.apply_chat_template(messages, add_generation_prompt=True, return_tensors="pt", return_dict=True)["input_ids"]
    top = model(ids).logits[0, -1].topk(5)
    reply = tokenizer.decode(model.generate(ids, max_new_tokens=16, do_sample=False)[0, ids.shape[1]:])
    texts = ["A man is playing a guitar.", "แมวนั่งอยู่บนเสื่อ", "Über den Wolken. " * 60]
    embedders = [f"sentence-transformers/{model}" for model in ["all-MiniLM-L12-v2", "paraphrase-multilingual-MiniLM-L12-v2"]]
    (HERE / "published.json").write_text(json.dumps({
        "language": dict(name=name, messages=messages, ids=top.indices.tolist(), logits=rounded(top.values), reply=reply),
        "texts": texts,
        "embeddings": {model: rounded(SentenceTransformer(model, device="cpu").encode(texts)) for model in embedders},
    }))


with torch.no_grad():
    published() if "--published" in sys.argv else families()
