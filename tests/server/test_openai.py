"""OpenAI's API, as its official client meets it on a real server."""

import openai
import pytest
from openai.types.chat import ChatCompletion, ChatCompletionChunk
from openai.types.responses import Response, ResponseStreamEvent
from pydantic import TypeAdapter

HELLO = [{"role": "user", "content": "Where were you last night?"}]


@pytest.fixture
def client(server):
    with openai.OpenAI(base_url=f"{server.url}/v1", api_key=server.key, max_retries=0) as made:
        yield made


def test_history_and_parts_give_the_python_reply(client, starter):
    messages = [
        {"role": "system", "content": "You are a pirate."},
        {"role": "user", "content": [{"type": "text", "text": "Hi, Tom."}]},
        {"role": "assistant", "content": "Hello."},
        *HELLO,
    ]
    done = client.chat.completions.create(model="gpt-4o", messages=messages, user="x")
    ChatCompletion.model_validate(done.to_dict(), strict=True)
    expected = starter.reply(HELLO[0]["content"], history=["Hi, Tom.", "Hello."])
    assert (done.model, done.choices[0].message.content) == ("starter", expected)
    assert done.usage.completion_tokens == len(starter.codec.replies.encode(expected))
    assert [model.id for model in client.models.list()] == ["starter", "animals"]


def test_sampling_limits_and_stops(client, starter):
    def ask(**options):
        return client.chat.completions.create(model="starter", messages=HELLO, **options).choices

    options = {"seed": 5, "temperature": 1.2, "top_p": 0.9}
    assert ask(**options)[0].message.content == starter.reply(HELLO[0]["content"], **options)
    cool = options | {"temperature": 0.7}
    sampled = ask(**cool, extra_body={"strategy": "sample"})
    assert sampled[0].message.content == starter.reply(HELLO[0]["content"], **cool)
    assert [choice.index for choice in ask(n=3, temperature=0, seed=-1)] == [0, 1, 2]
    assert len({choice.message.content for choice in ask(n=3, **options)}) == 3

    animal = {"model": "animals", "messages": [{"role": "user", "content": "and the cat?"}]}
    for options, expected in [
        ({"max_tokens": 2}, ("it says", "length")),
        ({"max_completion_tokens": 9999}, ("it says meow!", "stop")),
        ({"stop": ["!", "ays"]}, ("it s", "stop")),
    ]:
        (choice,) = client.chat.completions.create(**animal, **options).choices
        assert (choice.message.content, choice.finish_reason) == expected


def test_a_stream_adds_up_to_the_whole_answer(client):
    asked = {"model": "starter", "messages": HELLO, "n": 2}
    whole = client.chat.completions.create(**asked)
    with client.chat.completions.stream(**asked, stream_options={"include_usage": True}) as stream:
        for event in stream:
            if event.type == "chunk":
                ChatCompletionChunk.model_validate(event.chunk.to_dict(), strict=True)
        joined = stream.get_final_completion()
    assert [c.message.content for c in joined.choices] == [c.message.content for c in whole.choices]
    assert joined.usage == whole.usage


@pytest.mark.parametrize(
    ("options", "error", "param"),
    [
        ({"n": 17}, openai.BadRequestError, "n"),
        ({"messages": []}, openai.BadRequestError, "messages"),
        ({"messages": [{"role": "system", "content": "x"}]}, openai.BadRequestError, "messages"),
        ({"model": "../animals"}, openai.NotFoundError, "model"),
    ],
)
def test_errors_have_openais_shape(client, options, error, param):
    with pytest.raises(error) as caught:
        client.chat.completions.create(**{"model": "starter", "messages": HELLO, **options})
    assert (caught.value.param, caught.value.type) == (param, "invalid_request_error")


@pytest.mark.parametrize(
    "defaults", [{"temperature": 1, "top_p": 1}, {"temperature": 0.7}, {"temperature": 0}]
)
def test_a_clients_defaults_get_the_models_own_strategy(client, starter, defaults):
    best = starter.reply(HELLO[0]["content"], strategy="pooled")
    done = client.chat.completions.create(model="starter", messages=HELLO, **defaults)
    assert done.choices[0].message.content == best
    assert client.responses.create(model="starter", input=HELLO, **defaults).output_text == best


def test_responses_go_on_from_their_output_or_their_id(client, starter):
    first = client.responses.create(model="gpt-5", input="Hi, Tom.", instructions="Be a pirate.")
    Response.model_validate(first.to_dict(), strict=True)
    assert (first.model, first.output_text) == ("starter", starter.reply("Hi, Tom."))

    expected = starter.reply("Hi, Tom.", history=["Hi, Tom.", first.output_text])
    assert expected != first.output_text  # it does not repeat itself
    again = {"role": "user", "content": [{"type": "input_text", "text": "Hi, Tom."}]}
    call = {"type": "function_call_output", "call_id": "1", "output": "sunny"}
    items = [{"role": "user", "content": "Hi, Tom."}, *first.output, call, again]
    assert client.responses.create(input=items).output_text == expected
    second = client.responses.create(input="Hi, Tom.", previous_response_id=first.id, store=False)
    assert second.output_text == expected
    with pytest.raises(openai.BadRequestError, match="keeps no conversations"):
        client.responses.create(input="And?", conversation="conv_1")
    with pytest.raises(openai.BadRequestError, match="no longer kept"):
        client.responses.create(input="And?", previous_response_id=second.id)


def test_a_response_streams_and_can_be_cut_short(client):
    asked = {"model": "animals", "input": "and the cat?"}
    events = list(client.responses.create(**asked, stream=True))
    for event in events:
        TypeAdapter(ResponseStreamEvent).validate_python(event.to_dict(), strict=True)
    assert [event.sequence_number for event in events] == list(range(len(events)))
    assert [x.delta for x in events if x.type.endswith("delta")] == ["it", " says", " meow!"]
    with client.responses.stream(**asked) as stream:
        assert stream.get_final_response().output_text == "it says meow!"
    cut = client.responses.create(**asked, max_output_tokens=2)
    assert (cut.output_text, cut.status, cut.usage.output_tokens) == ("it says", "incomplete", 2)
    with pytest.raises(openai.NotFoundError, match="no POST /v1/embeddings"):
        client.embeddings.create(model="starter", input="Hi")
