#include "codec/body.h"

#include "codec/classes.h"
#include "codec/file_input.h"
#include "codec/form.h"
#include "codec/predict.h"
#include "codec/tensor_names.h"
#include "util/fail.h"
#include "util/text.h"

#include <string.h>

static bool starts_with(const buffer *body, const char *start)
{
    return strncmp(buffer_text(body), start, strlen(start)) == 0;
}

/* No image starts so. UTF-16 counts, since the JSON reader names that mistake. */
static bool looks_like_json(const buffer *body)
{
    json_span text = {buffer_text(body), buffer_text(body) + body->size};
    json_take(&text, BYTE_ORDER_MARK);
    return json_take(&text, "{") || json_take(&text, "[") || starts_with(body, "\xFF\xFE") ||
           starts_with(body, "\xFE\xFF");
}

static nns_status refuse_file(const nns_model_info *model, const char *came, nns_error *err)
{
    tensor_list inputs = tensor_list_names(model->inputs, model->input_count);
    if (model_takes_files(model))
        return nns_fail(err, NNS_BAD_INPUT, "expected JSON or a form with the inputs %s, got %s",
                        inputs.text, came);
    return nns_fail(err, NNS_BAD_INPUT,
                    "expected JSON with tensors for %s, got %s; to take images, put the model in "
                    "a net.json that starts with decode_image",
                    inputs.text, came);
}

nns_status body_decode(infer_request *request, nns_engine *engine, const nns_model_info *model,
                       const buffer *body, body_kind kind, nns_error *err)
{
    *request = (infer_request){.answer = kind.is_predict ? ANSWER_ROWS : ANSWER_TENSORS};
    if (kind.json_size && !kind.is_predict)
        return infer_request_decode(request, engine, model, body, kind.json_size, err);
    if (form_is_in(body, kind.content_type))
        return model_takes_files(model)
                   ? form_decode(request, engine, model, body, kind.content_type, err)
                   : refuse_file(model, "a form", err);
    if (model->input_count == 1 && model->inputs[0].is_file && !looks_like_json(body)) {
        TRY(infer_request_make_inputs(request, 1, err));
        request->inputs[0] =
            (nns_named_tensor){model->inputs[0].name, file_input_at(buffer_text(body), body->size)};
        return NNS_OK;
    }
    if (starts_with(body, "\xFF\xD8") || starts_with(body, "\x89PNG"))
        return refuse_file(model, "an image", err);
    return kind.is_predict ? predict_request_decode(request, engine, model, body, err)
                           : infer_request_decode(request, engine, model, body, NULL, err);
}

nns_status body_encode_answer(const infer_response *response, buffer *out, size_t *json_size,
                              nns_error *err)
{
    *json_size = 0;
    if (response->request->top > 0)
        return classes_write_top(response, out, err);
    if (response->request->answer == ANSWER_TENSORS)
        return infer_response_encode(response, out, json_size, err);
    return predict_response_encode(response, out, err);
}
