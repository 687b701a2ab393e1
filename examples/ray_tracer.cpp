// A ray tracer with shadows and mirrors. Spheres and triangles sit in a tree of boxes, which each ray walks with a
// stack.

#include "example.hpp"

#include <lambent/geometry.hpp>
#include <lambent/io.hpp>

#include <algorithm>

using namespace lambent;
using Vec3 = Vec<float, 3>;

/// A sphere round `corner`, or with a radius of 0 the triangle that two edges span from it.
struct Solid {
    Vec3 corner, edge1, edge2;
    float radius;
    Vec3 colour;
    float gloss;
};
LAMBENT_STRUCT(Solid, corner, edge1, edge2, radius, colour, gloss);

/// A box round one solid, or round two boxes: the next one, and `second`.
struct Box {
    Vec3 low, high;
    int solid, second;
};
LAMBENT_STRUCT(Box, low, high, solid, second);

struct Hit {
    float distance;
    int solid;
};
LAMBENT_STRUCT(Hit, distance, solid);

constexpr float miss = 1e30f;
constexpr Vec3 eye{0, 3.4f, -9.5f}, sun{-0.48f, 0.64f, -0.6f};

auto through_pixel(auto x, auto y, int width) {
    return normalize(Vec3{1, 0, 0} * (x / width - 0.5f) - Vec3{0, 0.97f, 0.24f} * (y / width - 0.3f) +
                     Vec3{0, -0.27f, 1.1f});
}

/// How far along the ray the solid is. `call` lets this leave early.
Var<float> distance_to(const Var<Solid>& solid, Var<Vec3> origin, Var<Vec3> direction) {
    auto offset = origin - solid.corner;
    $if (solid.radius > 0) {
        auto along = dot(offset, direction);
        auto square = along * along - dot(offset, offset) + solid.radius * solid.radius;
        $if (square < 0) {
            $return(miss);
        }
        $return(-along - sqrt(square));
    }
    // The test of Möller and Trumbore.
    auto p = cross(direction, solid.edge2), q = cross(offset, solid.edge1);
    auto scale = 1 / dot(solid.edge1, p);
    auto u = dot(offset, p) * scale, v = dot(direction, q) * scale;
    $if (!(u >= 0 && v >= 0 && u + v <= 1)) {
        $return(miss);
    }
    return dot(solid.edge2, q) * scale;
}

float distance_on_host(const Solid& solid, Vec3 origin, Vec3 direction) {
    const Vec3 offset = origin - solid.corner;
    if (solid.radius > 0) {
        const float along = dot(offset, direction);
        const float square = along * along - dot(offset, offset) + solid.radius * solid.radius;
        return square < 0 ? miss : -along - std::sqrt(square);
    }
    const Vec3 p = cross(direction, solid.edge2), q = cross(offset, solid.edge1);
    const float scale = 1 / dot(solid.edge1, p), u = dot(offset, p) * scale, v = dot(direction, q) * scale;
    return u >= 0 && v >= 0 && u + v <= 1 ? dot(solid.edge2, q) * scale : miss;
}

Var<Hit> trace(View<const Box> boxes, View<const Solid> solids, Var<Vec3> origin, Var<Vec3> direction) {
    Var<Hit> nearest{miss, -1};
    auto inverse = 1 / direction;
    auto stack = local<int>(16); // It starts as zeros, so the root is on it.
    Var<int> depth = 1;
    $while (depth > 0) {
        auto index = stack[--depth];
        auto& box = boxes[index];
        auto a = (box.low - origin) * inverse, b = (box.high - origin) * inverse;
        auto in = min(a, b), out = max(a, b);
        $if (max(max(in.x, in.y), max(in.z, 0)) > min(min(out.x, out.y), min(out.z, nearest.distance))) {
            $continue;
        }
        $if (box.solid < 0) {
            stack[depth++] = box.second;
            stack[depth++] = index + 1;
        } else {
            auto distance = call(distance_to, solids[box.solid], origin, direction);
            $if (distance > 0 && distance < nearest.distance) {
                nearest = {distance, box.solid};
            }
        }
    }
    return nearest;
}

/// Appends the tree over solids `first` to `last`, which it sorts along the longest side of their box.
void build(std::vector<Box>& boxes, std::vector<Solid>& solids, int first, int last) {
    Box box{{miss, miss, miss}, {-miss, -miss, -miss}, first == last ? first : -1, 0};
    for (int k = first; k <= last; ++k) {
        for (const Vec3 edge : {Vec3{}, solids[k].edge1, solids[k].edge2}) {
            box.low = min(box.low, solids[k].corner + edge - (solids[k].radius + 0.01f));
            box.high = max(box.high, solids[k].corner + edge + (solids[k].radius + 0.01f));
        }
    }
    const std::size_t index = boxes.size();
    boxes.push_back(box);
    if (first == last) return;
    const Vec3 sides = box.high - box.low;
    const int axis = sides.x > max(sides.y, sides.z) ? 0 : sides.y > sides.z ? 1 : 2;
    std::sort(solids.begin() + first, solids.begin() + last + 1,
              [&](const Solid& a, const Solid& b) { return a.corner[axis] < b.corner[axis]; });
    build(boxes, solids, first, (first + last) / 2);
    boxes[index].second = boxes.size();
    build(boxes, solids, (first + last) / 2 + 1, last);
}

/// A floor, a pyramid, a mirror ball, and a spiral of small spheres.
std::vector<Solid> make_scene() {
    std::vector<Solid> solids{{{-300, 0, -20}, {600, 0, 0}, {300, 0, 400}, 0, {0.75f, 0.72f, 0.66f}, 0.1f},
                              {{-1.3f, 1.3f, 0.4f}, {}, {}, 1.3f, {0.9f, 0.9f, 0.95f}, 0.85f}};
    const Vec3 apex{1.7f, 2.5f, 0.6f}, feet[] = {{1.4f, 0, -1.1f}, {3.4f, 0, 0.3f}, {2, 0, 2.3f}, {0, 0, 0.9f}};
    for (int k = 0; k < 4; ++k)
        solids.push_back({apex, feet[k] - apex, feet[(k + 1) % 4] - apex, 0, {1, 0.6f, 0.1f}, 0.25f});
    for (int k = 45; k < 200; ++k) {
        const float angle = 2.39996f * k, reach = 0.5f * std::sqrt(k), radius = 0.2f + 0.03f * (k % 5);
        const Vec3 colour = 0.5f + 0.45f * cos(angle + Vec3{0, 2.1f, 4.2f});
        solids.push_back({{reach * std::cos(angle), radius, reach * std::sin(angle)}, {}, {}, radius, colour, 0.15f});
    }
    return solids;
}

int main(int argc, char** argv) {
    const int width =
        example::start(argc, argv, "Traces rays through a scene.", {"The picture's width", 1200, 2, 16384});
    const int height = width * 3 / 5;

    std::vector<Solid> scene = make_scene();
    std::vector<Box> tree;
    build(tree, scene, 0, scene.size() - 1);
    const Array<Solid> solids(scene);
    const Array<Box> boxes(tree);

    Array<int, 2> seen({height, width});
    Array<example::Pixel, 2> image({height, width});
    const auto render = [&](Index y, Index x) {
        Var<Vec3> origin = eye, direction = through_pixel(x + 0.5f, y + 0.5f, width), light, weight = Vec3{1, 1, 1};
        for (auto bounce : range(4)) {
            auto hit = trace(boxes, solids, origin, direction);
            $if (bounce == 0) {
                seen(y, x) = hit.solid;
            }
            $if (hit.solid < 0) {
                light += weight * (Vec3{0.75f, 0.85f, 1} - Vec3{0.6f, 0.5f, 0.2f} * sqrt(abs(direction.y)));
                $break;
            }
            auto solid = solids[hit.solid];
            auto point = origin + hit.distance * direction;
            auto normal = normalize(select(solid.radius > 0, point - solid.corner, cross(solid.edge1, solid.edge2)));
            normal = select(dot(normal, direction) > 0, -normal, normal);
            origin = point + 1e-3f * normal;
            direction -= 2 * dot(direction, normal) * normal;

            auto sunlit = trace(boxes, solids, origin, sun).solid < 0;
            auto diffuse = 0.18f + 0.07f * normal.y + sunlit * max(dot(normal, sun), 0);
            light += weight *
                     ((1 - solid.gloss) * diffuse * solid.colour + sunlit * pow(max(dot(direction, sun), 0), 80.0f));
            weight *= solid.gloss * (0.5f + 0.5f * solid.colour);
        }
        auto level = 255 * sqrt(light);
        image(y, x) = {level.x, level.y, level.z, 255};
    };
    launch({height, width}, render, {.math = Math::strict});

    std::vector<int> expected;
    for (int y = 0; y < height; ++y) {
        example::progress("testing every solid on the host", y, height);
        for (int x = 0; x < width; ++x) {
            const Vec3 direction = through_pixel(x + 0.5f, y + 0.5f, width);
            Hit nearest{miss, -1};
            for (int k = 0; k < std::ssize(scene); ++k) {
                const float distance = distance_on_host(scene[k], eye, direction);
                if (distance > 0 && distance < nearest.distance) nearest = {distance, k};
            }
            expected.push_back(nearest.solid);
        }
    }
    example::check(seen.to_vector() == expected, "each pixel sees the solid that a search of them all finds");
    save_image(example::output("ray_tracer.png"), image);
}
