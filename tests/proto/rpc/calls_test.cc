// Both ends of a call, over loopback. The test's own threads play the server's part.

#include <condition_variable>
#include <deque>
#include <numeric>

#include "graphfeed/proto/rpc/client.h"
#include "graphfeed/proto/rpc/server.h"
#include "support/fake_work.h"
#include "support/testing.h"
#include "support/threads.h"

namespace graphfeed::rpc {
namespace {

class Calls : public testing::Test {
 protected:
  using Words = std::vector<uint64_t>;

  // A call on the first waits for next_call(). The second answers at once with as many words as
  // its request says, and the third throws.
  static constexpr const char* kQueued = "/test/Queued";
  static constexpr const char* kCount = "/test/Count";
  static constexpr const char* kThrow = "/test/Throw";
  static constexpr uint64_t kChunkWords = kChunkBytes / sizeof(uint64_t);

  static Words counting(uint64_t count) {
    Words numbers(count);
    std::iota(numbers.begin(), numbers.end(), 0);
    return numbers;
  }

  static Chunk chunk_of(const std::string& text) {
    const auto owner = std::make_shared<std::string>(text);
    return {std::as_bytes(std::span(*owner)), owner};
  }

  static CallOptions collect_into(std::string& bytes) {
    return {.on_payload = [&bytes](std::span<const std::byte> piece) { bytes += pack(piece); }};
  }

  static std::string joined(const std::vector<Chunk>& chunks) {
    std::string bytes;
    for (const Chunk& chunk : chunks) bytes += pack(chunk.bytes);
    return bytes;
  }

  static std::string draw_all(Call& call) {
    std::string bytes;
    for (Chunk chunk; !(chunk = call.next_chunk()).bytes.empty();) bytes += pack(chunk.bytes);
    return bytes;
  }

  // `dropped` is raised once neither the source nor any of its chunks is left.
  static PayloadSource endless(Signal& dropped) {
    const std::shared_ptr<Words> owner(new Words(kChunkWords), [&dropped](const Words* words) {
      delete words;
      dropped.raise();
    });
    return [owner] { return Chunk{std::as_bytes(std::span(*owner)), owner}; };
  }

  Handlers handlers() {
    return {{kQueued,
             [this](const std::string&, std::shared_ptr<Responder> responder) {
               const std::lock_guard lock(mutex);
               arrived.push_back(std::move(responder));
               changed.notify_one();
             }},
            {kCount,
             [](const std::string& request, const std::shared_ptr<Responder>& responder) {
               responder->reply(request, payload_of(counting(std::stoull(request))));
             }},
            {kThrow, [](const std::string& request, const std::shared_ptr<Responder>&) {
               fail(ErrorCode::kUnavailable, "cannot {}", request);
             }}};
  }

  std::shared_ptr<Responder> next_call() {
    std::unique_lock lock(mutex);
    if (!changed.wait_for(lock, kTestTimeout, [&] { return !arrived.empty(); }))
      refuse("no call has come");
    std::shared_ptr<Responder> responder = std::move(arrived.front());
    arrived.pop_front();
    return responder;
  }

  Channel channel_with(Access access) const {
    access.may_ask_for_token = false;
    return Channel(server->address().to_string(), access);
  }

  std::string job_seen_on(const Channel& own) {
    const Call call(own, kQueued, "");
    return next_call()->callers_job();
  }

  std::mutex mutex;
  std::condition_variable changed;
  std::deque<std::shared_ptr<Responder>> arrived;
  Signal dropped;
  Signal ended;
  std::optional<Server> server{std::in_place, Address{"127.0.0.1", 0}, std::vector<Address>(),
                               Access(), handlers()};
  const Channel channel = channel_with({});
};

TEST_F(Calls, AReplyBringsItsHeadAndThenItsPayloadInOrder) {
  const uint64_t count = 3 * kChunkWords + 5;
  std::string seen;
  CallOptions options = collect_into(seen);
  options.on_head = [&](const std::string& head) { seen += head; };
  Call call(channel, kCount, std::to_string(count), options);
  EXPECT_EQ(call.wait(), std::to_string(count));
  EXPECT_TRUE(seen == std::to_string(count) + pack<uint64_t>(counting(count)));
  EXPECT_GE(call.bytes_moved(), seen.size());
}

TEST_F(Calls, APayloadLargerThanTheCallerKeepsArrivesAsItIsDrawn) {
  const uint64_t count = 12 * kChunkWords;
  Call call(channel, kCount, std::to_string(count), {.keep_payload = true});
  ASSERT_TRUE(eventually([&] { return call.bytes_moved() > 4 * kChunkBytes; }));
  // Time for a caller that did not pause to read on.
  Call(channel, kCount, std::to_string(count), {.on_payload = [](auto) {}}).wait();
  EXPECT_LT(call.bytes_moved(), 5 * kChunkBytes);
  EXPECT_TRUE(draw_all(call) == pack<uint64_t>(counting(count)));
}

TEST_F(Calls, OnlyTheFirstAnswerCounts) {
  Call call(channel, kQueued, "");
  const auto responder = next_call();
  EXPECT_FALSE(call.answered());
  responder->reply("first");
  responder->fail({ErrorCode::kInternal, "second"});
  responder->reply("third");
  EXPECT_EQ(call.wait(), "first");
}

TEST_F(Calls, AHandlersErrorIsNotTakenForAFailedConnection) {
  try {
    Call(channel, kThrow, "reach a peer").wait();
    FAIL();
  } catch (const Error& error) {
    EXPECT_EQ(error.code(), ErrorCode::kUnavailable);
    EXPECT_STREQ(error.what(), "cannot reach a peer");
    EXPECT_FALSE(error.connection_failed());
  }
}

TEST_F(Calls, AnUnknownMethodAndAnUnexpectedPayloadFail) {
  EXPECT_TRUE(fails_with(ErrorCode::kUnavailable, "does not know the call",
                         [&] { Call(channel, "/test/Other", "").wait(); }));
  EXPECT_TRUE(fails_with(ErrorCode::kDamagedData, "an unexpected reply",
                         [&] { Call(channel, kCount, "1").wait(); }));
}

TEST_F(Calls, AServerWithATokenAnswersOnlyCallersThatHaveIt) {
  server.emplace(Address{"127.0.0.1", 0}, std::vector<Address>(), Access{.token = "right"},
                 handlers());
  EXPECT_EQ(Call(channel_with({.token = "right"}), kCount, "0").wait(), "0");
  EXPECT_TRUE(fails_with(ErrorCode::kAccessDenied, "the token is wrong",
                         [&] { Call(channel_with({.token = "wrong"}), kCount, "0").wait(); }));
  EXPECT_TRUE(fails_with(ErrorCode::kAccessDenied, "it needs a token",
                         [&] { Call(channel_with({}), kCount, "0").wait(); }));
}

TEST_F(Calls, AStreamSendsWhatItHasWhileItsSourceBlocks) {
  Signal first_arrived;
  Call call(channel, kQueued, "", {.keep_payload = true});
  auto serving = in_thread([&] {
    next_call()->stream("head", [&, drawn = 0]() mutable {
      if (++drawn == 1) return chunk_of("a");
      EXPECT_TRUE(first_arrived.wait());
      return drawn == 2 ? chunk_of("b") : Chunk();
    });
  });
  EXPECT_EQ(call.wait_for_head(), "head");
  EXPECT_EQ(pack(call.next_chunk().bytes), "a");
  EXPECT_FALSE(call.ended());
  first_arrived.raise();
  EXPECT_EQ(draw_all(call), "b");
  serving.get();
}

TEST_F(Calls, ASourceThatFailsHalfwayEndsTheCallWithItsError) {
  for (const bool streams : {false, true}) {
    std::string seen;
    Call call(channel, kQueued, "", collect_into(seen));
    const PayloadSource source = [drawn = 0]() mutable {
      if (++drawn > 2) fail(ErrorCode::kTableLost, "halfway");
      return chunk_of(std::to_string(drawn));
    };
    streams ? next_call()->stream("head", source) : next_call()->reply("head", source);
    EXPECT_TRUE(fails_with(ErrorCode::kTableLost, "halfway", [&] { call.wait(); }));
    EXPECT_EQ(call.wait_for_head(), "head");
    EXPECT_EQ(seen, "12");
  }
}

TEST_F(Calls, ASinkThatThrowsEndsTheCallAndTheServerDropsThePayload) {
  Call call(channel, kQueued, "", {.on_payload = [](auto) { refuse("no more"); }});
  next_call()->reply("head", endless(dropped));
  EXPECT_TRUE(fails_with(ErrorCode::kInvalidArgument, "no more", [&] { call.wait(); }));
  EXPECT_TRUE(dropped.wait());
}

TEST_F(Calls, CancellingEndsAStreamThatWaitsForItsCaller) {
  std::optional<Call> call(std::in_place, channel, kQueued, "", CallOptions{.keep_payload = true});
  auto serving = in_thread([&] { next_call()->stream("head", endless(dropped)); });
  EXPECT_TRUE(eventually([&] { return call->bytes_moved() > 4 * kChunkBytes; }));
  call.reset();
  serving.get();
  EXPECT_TRUE(dropped.wait());
}

TEST_F(Calls, AHeldCallStaysOpenUntilItsCallerEndsIt) {
  std::atomic<bool> may_end = false;
  std::optional<Call> call(std::in_place, channel, kQueued, "");
  next_call()->hold("head", [&] {
    EXPECT_TRUE(may_end);
    ended.raise();
  });
  EXPECT_EQ(call->wait_for_head(), "head");
  Call(channel, kCount, "0").wait();
  EXPECT_FALSE(call->ended());
  may_end = true;
  call.reset();
  EXPECT_TRUE(ended.wait());
}

TEST_F(Calls, AnswersToACancelledCallAreDroppedAndAHoldEndsAtOnce) {
  std::optional<Call> call(std::in_place, channel, kQueued, "");
  const auto responder = next_call();
  EXPECT_FALSE(responder->abandoned());
  call.reset();
  ASSERT_TRUE(eventually([&] { return responder->abandoned(); }));
  int draws = 0;
  int ends = 0;
  const PayloadSource source = [&] { return ++draws, Chunk(); };
  responder->reply("head", source);
  responder->stream("head", source);
  responder->hold("head", [&] { ++ends; });
  EXPECT_EQ(draws, 0);
  EXPECT_EQ(ends, 1);
  EXPECT_TRUE(
      fails_with(ErrorCode::kInvalidArgument, "caller is gone", [&] { responder->receive(1); }));
}

TEST_F(Calls, AnUploadArrivesWholeAndIsThenAnswered) {
  const Words sent = counting(2 * kChunkWords + 1);
  Call call(channel, kQueued, "", {.upload = payload_of(sent)});
  const auto responder = next_call();
  EXPECT_TRUE(joined(responder->receive(sent.size() * 8)) == pack<uint64_t>(sent));
  responder->reply("head");
  EXPECT_EQ(call.wait(), "head");
}

TEST_F(Calls, AnUploadOfTheWrongSizeIsRefusedAndTheCallCanStillBeAnswered) {
  for (const uint64_t needed : {79, 81}) {
    Call call(channel, kQueued, "", {.upload = payload_of(counting(10))});
    const auto responder = next_call();
    EXPECT_TRUE(fails_with(ErrorCode::kInvalidArgument, "has 80 bytes of rows",
                           [&] { responder->receive(needed); }));
    responder->fail({ErrorCode::kDamagedData, "wrong size"});
    EXPECT_TRUE(fails_with(ErrorCode::kDamagedData, "wrong size", [&] { call.wait(); }));
  }
}

TEST_F(Calls, AnUploadThatItsSourceCutsShortFailsAtBothEnds) {
  Signal may_fail;
  const PayloadSource source = [&, drawn = 0]() mutable {
    if (++drawn == 1) return chunk_of("some");
    may_fail.wait();
    fail(ErrorCode::kOperatingSystem, "unreadable");
  };
  Call call(channel, kQueued, "", {.upload = source});
  const auto responder = next_call();
  may_fail.raise();
  EXPECT_THROW(responder->receive(100), Error);
  EXPECT_TRUE(fails_with(ErrorCode::kOperatingSystem, "unreadable", [&] { call.wait(); }));
}

TEST_F(Calls, CancellingDuringAnUploadFreesTheThreadThatReceivesIt) {
  std::atomic<int> drawn = 0;
  std::optional<Call> call(std::in_place, channel, kQueued, "",
                           CallOptions{.upload = [&, source = endless(dropped)] {
                             ++drawn;
                             return source();
                           }});
  const auto responder = next_call();
  auto serving = in_thread([&] { EXPECT_THROW(responder->receive(~uint64_t{0}), Error); });
  // More than gRPC lets through before the server reads.
  EXPECT_TRUE(eventually([&] { return drawn > 16; }));
  call.reset();
  serving.get();
  EXPECT_TRUE(eventually([&] { return responder->abandoned(); }));
  EXPECT_TRUE(dropped.wait());
}

TEST_F(Calls, ACallGoesOnTheJobOfItsThreadsWorkOrElseOfItsChannel) {
  const Channel named = channel_with({.job = "caf\u00e9\n"});
  EXPECT_EQ(job_seen_on(channel), "");
  EXPECT_EQ(job_seen_on(named), "caf\u00e9\n");
  EXPECT_EQ(job_seen_on(channel_with({.job = std::string(1000, 'x')})).size(), 255);
  const auto work = std::make_shared<FakeWork>();
  const WorkScope scope(work.get());
  EXPECT_EQ(job_seen_on(named), work->job());
}

TEST_F(Calls, WaitsEndOnceTheThreadsWorkIsNoLongerWanted) {
  const auto work = std::make_shared<FakeWork>();
  const WorkScope scope(work.get());
  Call call(channel, kQueued, "", {.keep_payload = true});
  const auto responder = next_call();
  const InterruptCheck give_up = [&] { work->is_wanted = false; };
  EXPECT_TRUE(fails_with(ErrorCode::kInvalidArgument, "not wanted", [&] { call.wait(give_up); }));
  EXPECT_TRUE(fails_with(ErrorCode::kInvalidArgument, "not wanted", [&] { call.next_chunk(); }));
  EXPECT_FALSE(call.ended());
}

TEST_F(Calls, ACallWithoutAnAnswerEndsAtItsTimeout) {
  EXPECT_TRUE(fails_with(ErrorCode::kUnavailable, "no answer", [&] {
    Call(channel, kQueued, "", {.timeout = std::chrono::milliseconds(20)}).wait();
  }));
}

TEST_F(Calls, StoppingTheServerEndsWaitingAndHeldCalls) {
  Call held(channel, kQueued, "");
  next_call()->hold("head", [&] { ended.raise(); });
  held.wait_for_head();
  Call waiting(channel, kQueued, "");
  const auto responder = next_call();
  server.reset();
  EXPECT_TRUE(ended.wait());
  EXPECT_TRUE(responder->abandoned());
  for (Call* call : {&held, &waiting})
    EXPECT_TRUE(fails_with(ErrorCode::kUnavailable, "no answer", [&] { call->wait(); }));
}

TEST_F(Calls, ManyAtOnceOnOneChannelEachGetTheirOwnAnswer) {
  run_together(8, [&](int thread) {
    for (int round = 0; round < 10; ++round) {
      std::deque<Call> calls;
      const auto count_of = [&](int call) { return 1000 * thread + 10 * round + call; };
      for (int i = 0; i < 5; ++i) {
        calls.emplace_back(channel, kCount, std::to_string(count_of(i)),
                           CallOptions{.keep_payload = true});
      }
      for (int i = 0; i < 5; ++i) {
        EXPECT_EQ(calls[i].wait_for_head(), std::to_string(count_of(i)));
        EXPECT_TRUE(draw_all(calls[i]) == pack<uint64_t>(counting(count_of(i))));
      }
    }
  });
}

TEST_F(Calls, ACancellationThatRacesWithAnAnswerEndsTheCallOnce) {
  for (int round = 0; round < 200; ++round) {
    std::optional<Call> call(
        std::in_place, channel, kQueued, "",
        CallOptions{.keep_payload = true, .upload = payload_of(counting(100))});
    std::shared_ptr<Responder> responder = next_call();
    std::atomic<int> ends = 0;
    run_together(2, [&](int thread) {
      if (thread == round / 4 % 2) return call.reset();
      if (round % 4 == 0) return responder->reply("head", payload_of(counting(100)));
      if (round % 4 == 1) return responder->stream("head", payload_of(counting(100)));
      if (round % 4 == 2) return responder->hold("head", [&] { ++ends; });
      try {
        EXPECT_EQ(joined(responder->receive(800)).size(), 800);
      } catch (const Error& error) {
        responder->fail(error);
      }
    });
    const std::weak_ptr<Responder> watched = std::exchange(responder, nullptr);
    ASSERT_TRUE(eventually([&] { return watched.expired(); })) << round;
    ASSERT_EQ(ends, round % 4 == 2 ? 1 : 0);
  }
}

}  // namespace
}  // namespace graphfeed::rpc
